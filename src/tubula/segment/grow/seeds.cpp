#include "tubula/segment/grow/seeds.hpp"

#include <fmt/format.h>

#include <cmath>

#include "tubula/core/message.hpp"

namespace tubula {

Index3 seed_voxel(const Vec3& seed, const Geometry& geometry) {
  const Vec3 index = geometry.world_to_index(seed);
  Index3 voxel;
  for (int axis = 0; axis < geometry.dimension(); ++axis) {
    const double nearest = std::floor(index[axis] + 0.5);
    if (!(nearest >= 0 && nearest < static_cast<double>(geometry.size[axis]))) {
      throw input_error("{} is outside the image: its index {} would be {:.6g}, not 0 to {}; give it {}",
                        seed_name(seed, geometry), "IJK"[axis], nearest, geometry.size[axis] - 1,
                        geometry.units == Units::mm ? worded("in LPS, or give indices with <seed_voxels>")
                                                    : "as x to the right, then y down");
    }
    voxel[axis] = static_cast<Index>(nearest);
  }
  return voxel;
}

std::string seed_name(const Vec3& seed, const Geometry& geometry) {
  const std::string depth = geometry.dimension() == 2 && seed.z == 0 ? "" : fmt::format(",{:.6g}", seed.z);
  return fmt::format("the seed at {:.6g},{:.6g}{} {}", seed.x, seed.y, depth, name(geometry.units));
}

}  // namespace tubula
