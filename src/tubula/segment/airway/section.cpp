#include "tubula/segment/airway/section.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "tubula/core/vector_math.hpp"

namespace tubula::airway {
namespace {

constexpr struct AirwaySectionParameters {
  float ray_step_mm = 0.4F;             ///< Finer than a bronchial wall.
  float free_radius_mm = 2;             ///< A further wall is penalised, since a ray meets vessels too:
  float wide_penalty_hu_per_mm = 15;    ///< in a wide airway,
  float narrow_penalty_hu_per_mm = 60;  ///< and in a narrow one.
  float clear_wall = 3;                 ///< In minimum wall contrasts. A ray stops behind it,
  float past_wall_share = 0.8F;         ///< once it has fallen to this share.
  float inner_ring_mm = 3.5F;           ///< Outside the wall, the parenchyma is sampled here
  float outer_ring_mm = 6;              ///< and here.
  float firm_wall_hu = 400;             ///< Such a wall has no gap, so the lumen may be flat:
  float firm_reach_radii = 1.8F;        ///< it may reach this far,
  float weak_reach_radii = 1.25F;       ///< and otherwise this far.
  float recentring_share = 0.9F;        ///< A better centre may cost a tenth of the wall.
} kSection;

constexpr int kSectionRays = 16;
constexpr int kNarrowSteps = 16;
constexpr int kWideSteps = 64;

template <class T>
using PerRay = std::array<T, kSectionRays>;

struct Hit {
  float height = 0;  ///< Of the wall's crest, less a penalty for its distance.
  float radius = 0;
};

class SectionSampler {
 public:
  SectionSampler(const Scan& scan, const Vec3f& axis, bool wide) : scan_(scan), along_(axis), wide_(wide) {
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
      values[ray] = value(centre + directions_[ray] * (radius + kSection.inner_ring_mm));
      values[ray + kSectionRays] = value(centre + directions_[ray] * (radius + kSection.outer_ring_mm));
    }
    std::ranges::sort(values);
    return values;
  }

 private:
  Hit cast_ray(const Vec3f& centre, float lumen, const Vec3f& direction) const {
    const float penalty_per_mm = wide_ ? kSection.wide_penalty_hu_per_mm : kSection.narrow_penalty_hu_per_mm;
    std::array<float, kWideSteps + 1> rise{};
    Hit hit;
    int crest = 0;
    for (int k = 1; k <= (wide_ ? kWideSteps : kNarrowSteps); ++k) {
      const float distance = static_cast<float>(k) * kSection.ray_step_mm;
      const float penalty = penalty_per_mm * std::max(distance - kSection.free_radius_mm, 0.0F);
      if (-lumen - penalty <= hit.height) break;
      rise[k] = std::min(value(centre + direction * distance), 0.0F) - lumen;
      // What lies behind a clear wall is another structure.
      if (rise[crest] > kSection.clear_wall * scan_.min_wall_contrast &&
          rise[k] < kSection.past_wall_share * rise[crest])
        break;
      if (rise[k] - penalty <= hit.height) continue;
      hit.height = rise[k] - penalty;
      crest = k;
    }
    if (crest == 0) return hit;
    const float half = rise[crest] / 2;
    int k = 1;
    while (rise[k] < half) ++k;
    hit.radius = kSection.ray_step_mm * (static_cast<float>(k) - (rise[k] - half) / (rise[k] - rise[k - 1]));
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

float CrossSection::spurious_wall() const {
  return std::max(std::clamp(0.4F * (surroundings + 780), 0.0F, 120.0F),
                  std::clamp(0.6F * (heterogeneity - 50), 0.0F, 90.0F));
}

CrossSection measure_section(const Scan& scan, const Vec3f& place, const Vec3f& axis, bool wide) {
  const SectionSampler sampler(scan, axis, wide);
  CrossSection section{.centre = place};
  PerRay<Hit> hits = sampler.cast(place);
  const Vec3f middle = place + sampler.offset_of_middle(hits);
  if (const PerRay<Hit> centred = sampler.cast(middle);
      weakest_quarter(centred) > kSection.recentring_share * weakest_quarter(hits)) {
    section.centre = middle;
    hits = centred;
  }

  const PerRay<float> radii = sorted(hits, &Hit::radius);
  section.lumen = sampler.value(section.centre);
  section.wall = weakest_quarter(hits);
  section.radius = radii[kSectionRays / 2];
  const PerRay<float> heights = sorted(hits, &Hit::height);
  section.reach = radii[kSectionRays - 2];
  if (!wide || heights[0] < kSection.firm_wall_hu)
    section.reach = std::min(
        section.reach,
        (section.wall > kSection.firm_wall_hu ? kSection.firm_reach_radii : kSection.weak_reach_radii) *
            section.radius);
  const float height =
      heights[kSectionRays / 2] + (wide ? kSection.wide_penalty_hu_per_mm * section.radius : 0);
  // Blur dims a thin wall, whose inner face then lies above half of its height.
  const float share = std::clamp(0.9F - height / 2250, 0.5F, 0.7F);
  section.level = section.lumen + std::min(share * height, std::max(0.8F * section.wall, height / 4));
  for (int ray = 0; ray < kSectionRays; ++ray) {
    const float a = hits[ray].radius;
    const float b = hits[(ray + 1) % kSectionRays].radius;
    section.irregularity += std::abs(a - b) / (std::max(a, b) + kSection.ray_step_mm) / kSectionRays;
  }
  const auto around = sampler.values_around(section.centre, section.radius);
  section.surroundings = around[kSectionRays];
  section.heterogeneity = around[kSectionRays + 2] - around[3];
  return section;
}

}  // namespace tubula::airway
