// Times the whole way from a mask of bytes to a smoothed mesh in memory.

#include <algorithm>

#include "common.hpp"
#include "tubula/render/surface.hpp"

namespace tubula::bench {
namespace {

json time_mesh(const Context& context, const Image& volume, const json& request) {
  Image mask(volume.geometry(), PixelType::uint8);
  std::copy_n(volume.data<std::int16_t>(), mask.byte_count(), mask.data<std::uint8_t>());
  Mesh mesh;
  json report = measure(context, request, [&] { mesh = mesh_mask(context, mask); });
  report["triangles"] = mesh.triangles.size();
  report["volume"] = mesh.volume();
  return report;
}

}  // namespace
}  // namespace tubula::bench

int main(int argc, char** argv) {
  return tubula::bench::run(argc, argv, tubula::bench::time_mesh);
}
