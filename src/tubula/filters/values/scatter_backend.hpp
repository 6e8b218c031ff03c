#pragma once

#include <cmath>

#include "tubula/compute/grid.hpp"
#include "tubula/core/portable.hpp"
#include "tubula/filters/loops.hpp"

namespace tubula {

inline constexpr Index kScatteredProbes = 4096;

/// The probes spread evenly over an image without forming a lattice.
TUBULA_PORTABLE Index3 scattered_voxel(const Index3& size, Index probe) {
  // The powers of 1 / 1.2207..., the root of x^4 = x + 1, whose multiples fill a box most evenly.
  const Vec3 turns = Vec3{0.8191725134, 0.6710436067, 0.5497004779} * static_cast<double>(probe + 1);
  return ((turns - turns.as<Index>().as<double>()) * size.as<double>()).as<Index>();
}

/// Magnitudes at one probe.
struct Bend {
  float value;
  float laplacian;  ///< Times sigma squared.
  bool amid_data;   ///< Nothing near it is flat, as padding and a cleared background are.
};

/// `value_at(offset)` is called 19 times, in an order that does not depend on what it returns.
template <class ValueAt>
TUBULA_PORTABLE Bend bend_at(const Index3& size, const Vec3& sigma_in_voxels, Index probe,
                             const ValueAt& value_at) {
  const Index3 at = scattered_voxel(size, probe);
  const Index3 strides{1, size.x, size.x * size.y};
  const Index centre = dot(at, strides);
  const float value = value_at(centre);
  double laplacian = 0;
  bool amid_data = true;
  for (int axis = 0; axis < 3; ++axis) {
    const double sigma = sigma_in_voxels[axis];
    laplacian += (value_at(at[axis] > 0 ? centre - strides[axis] : centre) - value) * sigma * sigma;
    laplacian +=
        (value_at(at[axis] + 1 < size[axis] ? centre + strides[axis] : centre) - value) * sigma * sigma;
    // Further than a vessel in a cleared image is wide.
    constexpr Index kAround = 8;
    for (Index side = -1; side <= 1; side += 2) {
      const Index room = side < 0 ? at[axis] : size[axis] - 1 - at[axis];
      const Index far = centre + side * (room < kAround ? room : kAround) * strides[axis];
      const float outer = value_at(far);
      const float inner = value_at(room > 0 ? far - side * strides[axis] : far);
      amid_data = amid_data && (room == 0 || outer != inner);
    }
  }
  return {fabsf(value), static_cast<float>(fabs(laplacian)), amid_data};
}

template <class Loops>
void probe_bends(const Loops& loops, const Grid<const float>& image, const Vec3& sigma_in_voxels,
                 Bend* bends) {
  loops.for_each("probe the noise", kScatteredProbes, [=] TUBULA_LOOP_BODY(Index probe) {
    bends[probe] =
        bend_at(image.size, sigma_in_voxels, probe, [&](Index offset) { return image.data[offset]; });
  });
}
TUBULA_LOOPS_ON_GPU(probe_bends);

}  // namespace tubula
