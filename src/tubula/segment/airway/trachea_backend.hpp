#pragma once

#include "tubula/core/vector_math.hpp"
#include "tubula/filters/loops.hpp"
#include "tubula/segment/airway/grid.hpp"

namespace tubula::airway {

inline constexpr float kLatticeStep = 2.5F;

/// Rays take whole millimetres, so the nearest voxel will do.
TUBULA_PORTABLE float nearest_value(const Sampler& sample, const Vec3f& place) {
  const auto index = [&](int axis) {
    const Index last = sample.grid().size[axis] - 1;
    // What this rounds wrongly is negative, and so clamped.
    const float from_edge = place[axis] * sample.per_length()[axis] + 0.5F;
    const auto nearest = static_cast<Index>(from_edge);
    return nearest < 0 ? 0 : nearest > last ? last : nearest;
  };
  return sample.grid()(index(0), index(1), index(2));
}

/// The radius of the hole in the tissue that `place` is the middle of, in the plane of `u` and `v`. Else 0.
TUBULA_PORTABLE float hole_radius(const Sampler& sample, const Vec3f& place, const Vec3f& u, const Vec3f& v) {
  constexpr int kRays = 12;
  constexpr int kLongestRay = 22;
  constexpr float kTissue = -400;
  const float centre = sample(place);
  if (centre > kAir || centre < kPadding) return 0;
  Vec3f sum;
  float radius = 0;
  for (int ray = 0; ray < kRays; ++ray) {
    const float angle = 6.2831853F * static_cast<float>(ray * 5 % kRays) / kRays;
    const Vec3f direction = u * cosf(angle) + v * sinf(angle);
    int length = 1;
    while (nearest_value(sample, place + direction * static_cast<float>(length)) < kTissue) {
      if (++length > kLongestRay) return 0;
    }
    if (length < 3) return 0;
    sum += direction * static_cast<float>(length);
    radius += (static_cast<float>(length) - 0.5F) / kRays;
  }
  return norm(sum) * 2 / kRays < 0.9F * kLatticeStep ? radius : 0;
}

template <class Loops>
void measure_holes(const Loops& loops, const Sampler& sample, int axis, const Grid<float>& lattice) {
  Vec3f u;
  Vec3f v;
  u[(axis + 1) % 3] = 1;
  v[(axis + 2) % 3] = 1;
  loops.for_each("air columns", lattice.count(), [=] TUBULA_LOOP_BODY(Index point) {
    lattice.data[point] = hole_radius(sample, lattice.voxel(point).as<float>() * kLatticeStep, u, v);
  });
}
TUBULA_LOOPS_ON_GPU(measure_holes);

}  // namespace tubula::airway
