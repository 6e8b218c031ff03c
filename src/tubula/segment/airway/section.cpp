#include "tubula/segment/airway/section.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "tubula/core/vector_math.hpp"

namespace tubula::airway {
namespace {

constexpr int kSectionRays = 16;
constexpr float kRayStride = 0.4F;
constexpr int kNarrowSteps = 16;
constexpr int kWideSteps = 64;

template <class T>
using PerRay = std::array<T, kSectionRays>;

struct Hit {
  float height = 0;  ///< Of the wall's crest, less a handicap for its distance.
  float radius = 0;
};

class Cutter {
 public:
  Cutter(const Scan& scan, const Vec3f& axis, bool wide) : scan_(scan), along_(axis), wide_(wide) {
    const Vec3f u = perpendicular(axis);
    const Vec3f v = cross(axis, u);
    for (int ray = 0; ray < kSectionRays; ++ray) {
      const float angle = 2 * std::numbers::pi_v<float> * static_cast<float>(ray) / kSectionRays;
      directions_[ray] = u * std::cos(angle) + v * std::sin(angle);
    }
  }

  /// A tube keeps its contrast when averaged along its axis; noise and pockets of lung do not.
  float value(const Vec3f& place) const {
    return (scan_.sample(place - along_) + scan_.sample(place + along_)) / 2;
  }

  PerRay<Hit> cast(const Vec3f& centre) const {
    PerRay<Hit> hits;
    const float lumen = value(centre);
    for (int ray = 0; ray < kSectionRays; ++ray) hits[ray] = cast_ray(centre, lumen, directions_[ray]);
    return hits;
  }

  Vec3f offset_of_middle(const PerRay<Hit>& hits) const {
    Vec3f sum;
    for (int ray = 0; ray < kSectionRays; ++ray) sum += directions_[ray] * hits[ray].radius;
    return sum * (2.0F / kSectionRays);
  }

  /// Ascending grey values on two circles outside the wall.
  std::array<float, std::size_t{2} * kSectionRays> values_around(const Vec3f& centre, float radius) const {
    std::array<float, std::size_t{2} * kSectionRays> values{};
    for (int ray = 0; ray < kSectionRays; ++ray) {
      values[ray] = value(centre + directions_[ray] * (radius + 3.5F));
      values[ray + kSectionRays] = value(centre + directions_[ray] * (radius + 6));
    }
    std::ranges::sort(values);
    return values;
  }

 private:
  Hit cast_ray(const Vec3f& centre, float lumen, const Vec3f& direction) const {
    const float handicap_per_mm = wide_ ? 15 : 60;
    std::array<float, kWideSteps + 1> rise{};
    Hit hit;
    int crest = 0;
    for (int k = 1; k <= (wide_ ? kWideSteps : kNarrowSteps); ++k) {
      const float distance = static_cast<float>(k) * kRayStride;
      const float handicap = handicap_per_mm * std::max(distance - 2, 0.0F);
      if (-lumen - handicap <= hit.height) break;
      rise[k] = std::min(value(centre + direction * distance), 0.0F) - lumen;
      // What lies behind a clear wall is another structure.
      if (rise[crest] > 3 * scan_.faintest_wall && rise[k] < 0.8F * rise[crest]) break;
      if (rise[k] - handicap <= hit.height) continue;
      hit.height = rise[k] - handicap;
      crest = k;
    }
    if (crest == 0) return hit;
    const float half = rise[crest] / 2;
    int k = 1;
    while (rise[k] < half) ++k;
    hit.radius = kRayStride * (static_cast<float>(k) - (rise[k] - half) / (rise[k] - rise[k - 1]));
    return hit;
  }

  const Scan& scan_;
  Vec3f along_;  ///< 1 mm.
  bool wide_;
  PerRay<Vec3f> directions_;
};

PerRay<float> sorted(const PerRay<Hit>& hits, float Hit::*field) {
  PerRay<float> values{};
  std::ranges::transform(hits, values.begin(), field);
  std::ranges::sort(values);
  return values;
}

float weakest_quarter(const PerRay<Hit>& hits) {
  const PerRay<float> heights = sorted(hits, &Hit::height);
  return std::accumulate(heights.begin(), heights.begin() + kSectionRays / 4, 0.0F) * 4 / kSectionRays;
}

}  // namespace

float Ring::chance_wall() const {
  return std::max(std::clamp(0.4F * (surroundings + 780), 0.0F, 120.0F),
                  std::clamp(0.6F * (mottle - 50), 0.0F, 90.0F));
}

Ring measure_ring(const Scan& scan, const Vec3f& place, const Vec3f& axis, bool wide) {
  const Cutter cutter(scan, axis, wide);
  Ring ring{.centre = place};
  PerRay<Hit> hits = cutter.cast(place);
  const Vec3f middle = place + cutter.offset_of_middle(hits);
  if (const PerRay<Hit> centred = cutter.cast(middle);
      weakest_quarter(centred) > 0.9F * weakest_quarter(hits)) {
    ring.centre = middle;
    hits = centred;
  }

  const PerRay<float> radii = sorted(hits, &Hit::radius);
  ring.lumen = cutter.value(ring.centre);
  ring.wall = weakest_quarter(hits);
  ring.radius = radii[kSectionRays / 2];
  const PerRay<float> heights = sorted(hits, &Hit::height);
  // A long ray may have found a gap. Inside a wall without any, a wide lumen may be as flat as it likes.
  constexpr float kFirmWall = 400;
  ring.reach = radii[kSectionRays - 2];
  if (!wide || heights[0] < kFirmWall)
    ring.reach = std::min(ring.reach, (ring.wall > kFirmWall ? 1.8F : 1.25F) * ring.radius);
  const float height = heights[kSectionRays / 2] + (wide ? 15 * ring.radius : 0);
  // Blur dims a thin wall, whose inner face then lies above half of its height.
  const float share = std::clamp(0.9F - height / 2250, 0.5F, 0.7F);
  ring.level = ring.lumen + std::min(share * height, std::max(0.8F * ring.wall, height / 4));
  for (int ray = 0; ray < kSectionRays; ++ray) {
    const float a = hits[ray].radius;
    const float b = hits[(ray + 1) % kSectionRays].radius;
    ring.irregularity += std::abs(a - b) / (std::max(a, b) + kRayStride) / kSectionRays;
  }
  const auto around = cutter.values_around(ring.centre, ring.radius);
  ring.surroundings = around[kSectionRays];
  ring.mottle = around[kSectionRays + 2] - around[3];
  return ring;
}

}  // namespace tubula::airway
