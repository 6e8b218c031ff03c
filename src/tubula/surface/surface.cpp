#include "tubula/render/surface.hpp"

#include "tubula/compute/overflow.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/surface/smoothing.hpp"

namespace tubula {
namespace {

BitMask bits_on_host(const Context& context, const Context& host, const Image& mask) {
  if (context.device() == Device::cpu) return pack_bits(host, mask);
  const BitMask packed = pack_bits(context, mask);
  BitMask bits(host, packed.grid().size);
  copy_to_host(context, bits.grid().words, packed.grid().words, packed.grid().word_count() * sizeof(Word));
  return bits;
}

}  // namespace

Mesh mesh_mask(const Context& context, const Image& mask) {
  const Geometry& geometry = mask.geometry();
  const Context host = overflow_context(context);
  const SurfaceNet net = surface_net(host, bits_on_host(context, host, mask).grid());
  const Buffer<Place> places = smooth_net(host, net, geometry.size);

  Mesh mesh{.units = geometry.units, .vertices = std::vector<Vec3f>(net.size())};
  parallel_for(host, net.size(), SurfaceNet::kPiece, [&](Index begin, Index end) {
    for (Index vertex = begin; vertex < end; ++vertex) {
      const Place place = places.data()[vertex];
      mesh.vertices[vertex] = geometry.index_to_world({place[0], place[1], place[2]}).as<float>();
    }
  });
  const auto& [x, y, z] = geometry.direction;
  mesh.triangles = triangles_of(host, net, dot(x, cross(y, z)) < 0);
  return mesh;
}

}  // namespace tubula
