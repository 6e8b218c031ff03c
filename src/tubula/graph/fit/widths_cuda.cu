#include "tubula/compute/cuda/launch.cuh"
#include "tubula/graph/fit/widths_backend.hpp"

namespace tubula {

void find_walls_cuda(const Context& context, const Luminance& photograph, const Buffer<Transect>& transects,
                     WallPair* walls) {
  const Transect* transect = transects.data();
  launch_for_each(
      context, "find walls", transects.size(),
      [=] __device__(Index item) { walls[item] = find_walls(photograph, transect[item]); }, 64);
}

}  // namespace tubula
