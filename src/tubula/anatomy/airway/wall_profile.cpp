#include "tubula/anatomy/airway/wall_profile.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "tubula/core/vector_math.hpp"

namespace tubula::airway {
namespace {

constexpr float kLumenValue = -1000;

/// How much a blurred disc fills a place. Lengths are in deviations of the blur.
class BlurredDiscs {
 public:
  BlurredDiscs() {
    constexpr int kChords = 96;
    const auto below = [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; };
    for (int row = 0; row <= kCurvatures; ++row) {
      const double radius = 1 / std::max<double>(row * kCurvatureStep, 1e-3);
      const double reach = std::min<double>(radius, kReach);
      for (int column = 0; column <= kPlaces; ++column) {
        const double place = radius + column * kPlaceStep - kReach;
        double sum = 0;
        for (int chord = 0; chord < kChords; ++chord) {
          const double aside = reach * (chord + 0.5) / kChords;
          const double half = std::sqrt(radius * radius - aside * aside);
          sum += std::exp(-aside * aside / 2) * (below(half - place) - below(-half - place));
        }
        shares_.push_back(static_cast<float>(sum * reach / kChords * std::sqrt(2 / std::numbers::pi)));
      }
    }
  }

  float operator()(float radius, float place) const {
    const float row = std::min(1 / (radius * kCurvatureStep), kCurvatures - 1e-3F);
    const float column = std::clamp((place - radius + kReach) / kPlaceStep, 0.0F, kPlaces - 1e-3F);
    const int y = static_cast<int>(row);
    const int x = static_cast<int>(column);
    const auto along = [&](const float* share) {
      return share[0] + (share[1] - share[0]) * (column - static_cast<float>(x));
    };
    const float* first = &shares_[y * (kPlaces + 1) + x];
    return along(first) + (along(first + kPlaces + 1) - along(first)) * (row - static_cast<float>(y));
  }

 private:
  static constexpr float kReach = 4;
  static constexpr int kPlaces = 64;
  static constexpr float kPlaceStep = 2 * kReach / kPlaces;
  static constexpr int kCurvatures = 25;
  static constexpr float kCurvatureStep = 0.1F;

  std::vector<float> shares_;
};

}  // namespace

void fit_wall(const Optics& optics, WallRay& ray) {
  constexpr int kRounds = 5;
  constexpr float kNudge = 0.05F;
  constexpr float kMostChange = 0.5F;
  constexpr float kLeastRadius = 0.3F;
  constexpr float kThinnest = 0.1F;
  constexpr float kThickest = 5;
  static const BlurredDiscs discs;
  const auto variance = [&](float steepness) {
    return std::lerp(optics.blur_in_slice * optics.blur_in_slice,
                     optics.blur_across_slices * optics.blur_across_slices, steepness);
  };
  const float blur = std::sqrt(variance(ray.steepness));
  // Blur along a curved edge draws it inward.
  const float surplus = variance(ray.ring_steepness) - variance(ray.steepness);
  const auto seen = [&](float radius) {
    return std::max(radius - surplus / (2 * std::max(radius, 2 * blur)), kLeastRadius / 2) / blur;
  };
  for (int round = 0; round < kRounds; ++round) {
    const float outer = ray.inner + ray.thickness;
    const std::array radii{seen(ray.inner), seen(ray.inner + kNudge), seen(outer), seen(outer + kNudge)};
    // The normal equations, damped, for the two radii and for what lies beyond in hundreds of units.
    std::array<Vec3, 3> columns{{{1000, 0, 0}, {0, 1000, 0}, {0, 0, 1000}}};
    Vec3 target;
    ray.misfit = 0;
    for (int i = 0; i < ray.count; ++i) {
      const float place = (ray.start + WallRay::kStep * static_cast<float>(i)) / blur;
      const float lumen = discs(radii[0], place);
      const float airway = discs(radii[2], place);
      const float error =
          ray.values[i] - (kLumenValue * lumen + optics.wall * (airway - lumen) + ray.beyond * (1 - airway));
      const Vec3 slopes{(kLumenValue - optics.wall) * (discs(radii[1], place) - lumen) / kNudge,
                        (optics.wall - ray.beyond) * (discs(radii[3], place) - airway) / kNudge,
                        100 * (1 - airway)};
      for (int axis = 0; axis < 3; ++axis) columns[axis] += slopes * slopes[axis];
      target += slopes * static_cast<double>(error);
      ray.misfit += error * error / static_cast<float>(ray.count);
    }
    const Vec3f change = solve(columns[0], columns[1], columns[2], target).as<float>();
    ray.inner = std::max(ray.inner + std::clamp(change.x, -kMostChange, kMostChange), kLeastRadius);
    ray.thickness =
        std::clamp(outer + std::clamp(change.y, -kMostChange, kMostChange) - ray.inner, kThinnest, kThickest);
    ray.beyond = std::max(ray.beyond + 100 * change.z, kLumenValue);
  }
}

}  // namespace tubula::airway
