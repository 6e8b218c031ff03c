// The rays of a cut across an airway, with a SIMD lane for each.
#pragma once

#include <array>

#include "tubula/filters/section/backend.hpp"

namespace tubula::airway {

inline constexpr struct WallRayParameters {
  float step_mm = 0.4F;                 ///< Finer than a bronchial wall.
  float free_radius_mm = 2;             ///< A further wall is penalised, since a ray meets vessels too:
  float wide_penalty_hu_per_mm = 15;    ///< in a wide airway,
  float narrow_penalty_hu_per_mm = 60;  ///< and in a narrow one.
  float clear_wall = 3;                 ///< In minimum wall contrasts. A ray stops behind it,
  float past_wall_share = 0.8F;         ///< once it has fallen to this share.
} kWallRays;

inline constexpr int kSectionRays = 16;

template <class T>
using PerRay = std::array<T, kSectionRays>;

struct Fan {
  /// Values are the mean of two that lie so far to either side. A tube keeps its contrast then; noise and
  /// pockets of lung do not.
  Vec3f along;
  bool wide = false;
  float min_wall_contrast = 0;
  std::array<PerRay<float>, 3> directions{};  ///< By axis.
};

struct Hits {
  PerRay<float> heights;  ///< Of the wall's crest, less a penalty for its distance.
  PerRay<float> radii;
};

/// `lumen` is the value at the centre.
Hits cast_fan(const SectionProbe& probe, const Fan& fan, const Vec3f& centre, float lumen);

/// Gives a value for each ray.
void sample_ring(const SectionProbe& probe, const Fan& fan, const Vec3f& centre, float radius, float* values);

}  // namespace tubula::airway
