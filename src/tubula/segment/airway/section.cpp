#include "tubula/segment/airway/section.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

#include <complex>
#include "tubula/core/vector_math.hpp"
#include "tubula/segment/airway/fan.hpp"

namespace tubula::airway {
namespace {

constexpr struct AirwaySectionParameters {
  float inner_ring_mm = 3.5F;      ///< Outside the wall, the parenchyma is sampled here
  float outer_ring_mm = 6;         ///< and here.
  float firm_wall_hu = 400;        ///< Such a wall has no gap, so the lumen may be flat:
  float firm_reach_radii = 1.8F;   ///< it may reach this far,
  float weak_reach_radii = 1.25F;  ///< and otherwise this far.
  float recentring_share = 0.9F;   ///< A better centre may cost a tenth of the wall.
} kSection;

/// By ranks, which takes no branch: so few values would spend their time in mispredicted ones.
template <std::size_t kCount>
std::array<float, kCount> sorted(const std::array<float, kCount>& values) {
  std::array<int, kCount> ranks{};
  for (int other = 0; other < static_cast<int>(kCount); ++other) {
    for (int i = 0; i < static_cast<int>(kCount); ++i)
      ranks[i] += static_cast<int>(values[other] < values[i]) |
                  (static_cast<int>(values[other] == values[i]) & static_cast<int>(other < i));
  }
  std::array<float, kCount> result{};
  for (std::size_t i = 0; i < kCount; ++i) result[ranks[i]] = values[i];
  return result;
}

class SectionSampler {
 public:
  SectionSampler(const Scan& scan, const Vec3f& axis, bool wide)
      : probe_{.sample = scan.sample},
        fan_{.along = axis, .wide = wide, .min_wall_contrast = scan.min_wall_contrast} {
    static const auto ways = [] {
      PerRay<std::complex<float>> turns;
      for (int ray = 0; ray < kSectionRays; ++ray)
        turns[ray] = std::polar(1.0F, 2 * std::numbers::pi_v<float> * static_cast<float>(ray) / kSectionRays);
      return turns;
    }();
    const Vec3f u = perpendicular(axis);
    const Vec3f v = cross(axis, u);
    for (int i = 0; i < 3; ++i) {
      for (int ray = 0; ray < kSectionRays; ++ray)
        fan_.directions[i][ray] = u[i] * ways[ray].real() + v[i] * ways[ray].imag();
    }
  }

  float value(const Vec3f& place) const {
    return (probe_.sample(place - fan_.along) + probe_.sample(place + fan_.along)) / 2;
  }

  Hits cast(const Vec3f& centre) const { return cast_fan(probe_, fan_, centre, value(centre)); }

  Vec3f offset_of_middle(const Hits& hits) const {
    Vec3f sum;
    for (int i = 0; i < 3; ++i)
      sum[i] = std::inner_product(hits.radii.begin(), hits.radii.end(), fan_.directions[i].begin(), 0.0F);
    return sum * (2.0F / kSectionRays);
  }

  /// Ascending grey values on two circles outside the wall.
  std::array<float, std::size_t{2} * kSectionRays> values_around(const Vec3f& centre, float radius) const {
    std::array<float, std::size_t{2} * kSectionRays> values{};
    sample_ring(probe_, fan_, centre, radius + kSection.inner_ring_mm, values.data());
    sample_ring(probe_, fan_, centre, radius + kSection.outer_ring_mm, values.data() + kSectionRays);
    return sorted(values);
  }

 private:
  SectionProbe probe_;
  Fan fan_;
};

/// `heights` ascend.
float weakest_quarter(const PerRay<float>& heights) {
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
  Hits hits = sampler.cast(place);
  PerRay<float> heights = sorted(hits.heights);
  const Vec3f middle = place + sampler.offset_of_middle(hits);
  const Hits centred = sampler.cast(middle);
  if (const PerRay<float> its_heights = sorted(centred.heights);
      weakest_quarter(its_heights) > kSection.recentring_share * weakest_quarter(heights)) {
    section.centre = middle;
    hits = centred;
    heights = its_heights;
  }

  const PerRay<float> radii = sorted(hits.radii);
  section.lumen = sampler.value(section.centre);
  section.wall = weakest_quarter(heights);
  section.radius = radii[kSectionRays / 2];

  section.reach = radii[kSectionRays - 2];
  if (!wide || heights[0] < kSection.firm_wall_hu)
    section.reach = std::min(
        section.reach,
        (section.wall > kSection.firm_wall_hu ? kSection.firm_reach_radii : kSection.weak_reach_radii) *
            section.radius);
  const float height =
      heights[kSectionRays / 2] + (wide ? kWallRays.wide_penalty_hu_per_mm * section.radius : 0);
  // Blur dims a thin wall, whose inner face then lies above half of its height.
  const float share = std::clamp(0.9F - height / 2250, 0.5F, 0.7F);
  section.level = section.lumen + std::min(share * height, std::max(0.8F * section.wall, height / 4));
  for (int ray = 0; ray < kSectionRays; ++ray) {
    const float a = hits.radii[ray];
    const float b = hits.radii[(ray + 1) % kSectionRays];
    section.irregularity += std::abs(a - b) / (std::max(a, b) + kWallRays.step_mm) / kSectionRays;
  }
  const auto around = sampler.values_around(section.centre, section.radius);
  section.surroundings = around[kSectionRays];
  section.heterogeneity = around[kSectionRays + 2] - around[3];
  return section;
}

}  // namespace tubula::airway
