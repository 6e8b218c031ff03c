#include "tubula/anatomy/retina/quality.hpp"

#include <algorithm>
#include <cmath>

#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula::retina {
namespace {

/// One side of a photograph's quality. Past `limit`, calibres start to move by a tenth.
struct Criterion {
  double limit;
  double good;  ///< Where it gives a quality of 0.9.
  const char* flaw;

  double quality(double value) const {
    return 1 / (1 + std::pow(9, -std::log((value + 1e-9) / limit) / std::log(good / limit)));
  }
};

// A wide vessel's wall, over its radius. Pure blur has 1.4.
constexpr Criterion kSharpness{1.15, 0.95, "it is blurred"};
constexpr Criterion kContrastToNoise{6.5, 13, "it is too dim, hazy or noisy"};
constexpr Criterion kSureness{2.4, 3.6, "its arteries cannot be told from its veins"};
// Their length in a square as wide as the field, in such widths.
constexpr Criterion kLength{9, 14, "few vessels show in it"};
// Of the vessels above and below the disc, the fewer over the more.
constexpr Criterion kBalance{0.5, 0.7, "the vessels on one side of the disc are hidden"};

constexpr struct {
  double wide = 0.75;  // The quantile of the radii from which a vessel is.
  float shade =
      -1.2F;  // The logarithm of the share of the usual light in which a vessel is as good as hidden.
  double nearest = 0.75;  // In disc diameters, for the balance.
  double farthest = 1.75;
} kGrading;

template <class Value>
float median_over(const std::vector<std::size_t>& chosen, const Value& value) {
  std::vector<float> values(chosen.size());
  std::ranges::transform(chosen, values.begin(), value);
  return quantile(std::move(values), 0.5);
}

float depth_of(const CrossProfile& profile) {
  return std::max(std::ranges::max(profile.darkness[1]), 0.0F);
}

/// The distance over which the steepest part of its wall would rise all the way.
double wall_width(const CrossProfile& profile) {
  float slope = 1e-6F;
  for (int k = 1; k < CrossProfile::kSteps; ++k)
    slope = std::max(slope, profile.darkness[1][k - 1] - profile.darkness[1][k]);
  return depth_of(profile) / slope * profile.step;
}

double balance_around(const Disc& disc, const Grading& grading) {
  const std::vector<Station>& stations = grading.evidence.stations;
  std::vector<std::size_t> near;
  std::vector<float> lights;
  for (std::size_t i = 0; i < stations.size(); ++i) {
    const double reach = distance(stations[i].position, disc.centre) / disc.diameter;
    if (reach < kGrading.nearest || reach > kGrading.farthest) continue;
    near.push_back(i);
    lights.push_back(grading.profiles[i].ground[1]);
  }
  const float least_light = quantile(std::move(lights), 0.75) + kGrading.shade;
  std::array<double, 2> halves{};
  for (const std::size_t i : near) {
    if (grading.profiles[i].ground[1] > least_light)
      halves[stations[i].position.y > disc.centre.y ? 1 : 0] += stations[i].radius;
  }
  return std::ranges::min(halves) / (std::ranges::max(halves) + 1e-30);
}

}  // namespace

void grade(const Grading& grading, RetinaRecord& record) {
  const std::vector<CrossProfile>& profiles = grading.profiles;
  const std::vector<Station>& stations = grading.evidence.stations;
  const auto judge = [&](const Criterion& criterion, double value) {
    const double quality = criterion.quality(value);
    if (record.quality && quality >= *record.quality) return;
    record.quality = quality;
    if (quality < 0.5) record.flaw = criterion.flaw;
  };
  if (stations.empty()) return judge(kLength, 0);

  std::vector<float> radii(stations.size());
  std::ranges::transform(stations, radii.begin(),
                         [](const Station& station) { return static_cast<float>(station.radius); });
  const float least_radius = quantile(radii, kGrading.wide);
  std::vector<std::size_t> wide;
  for (std::size_t i = 0; i < radii.size(); ++i) {
    if (radii[i] >= least_radius) wide.push_back(i);
  }
  judge(kSharpness, median_over(wide, [&](std::size_t i) {
          return static_cast<float>(wall_width(profiles[i]) / (radii[i] + 1e-30));
        }));
  judge(kContrastToNoise, median_over(wide, [&](std::size_t i) { return depth_of(profiles[i]); }) /
                              (median_over(wide, [&](std::size_t i) { return profiles[i].noise; }) + 1e-4F));
  if (!grading.examined) return;
  judge(kSureness, median_over(wide, [&](std::size_t i) { return std::abs(grading.evidence.logits[i]); }));
  const double length = static_cast<double>(stations.size()) * kStationLength * grading.pixel;
  judge(kLength, length * kUsualField * grading.pixel / *grading.examined);
  if (record.disc && record.flaw.empty()) judge(kBalance, balance_around(*record.disc, grading));
}

void forget_disc(RetinaRecord& record) {
  record.fovea.reset();
  if (record.flaw != kBalance.flaw) return;
  record.flaw.clear();
  record.quality.reset();
}

}  // namespace tubula::retina
