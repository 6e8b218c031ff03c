// Times the whole way from a mask of bytes to a smoothed mesh in memory.

#include "common.hpp"
#include "tubula/render/surface.hpp"

namespace tubula::bench {
namespace {

json time_mesh(const Context& context, const Image& mask, const json& request) {
  Mesh mesh;
  json report = measure(context, request, [&] { mesh = mesh_mask(context, mask); });
  report["triangles"] = mesh.triangles.size();
  report["volume"] = mesh.volume();
  return report;
}

const Job kMeshJob("mesh", time_mesh);

}  // namespace
}  // namespace tubula::bench
