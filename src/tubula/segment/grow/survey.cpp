#include "tubula/segment/grow/stages.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "tubula/compute/grid.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/filters/binary/voxel_list.hpp"

namespace tubula {
namespace {

constexpr struct SeedStatisticsParameters {
  double near_radius_voxels = 24;  ///< Of the window that the tissue is sampled in.
  double far_radius_mm = 40;       ///< An aorta fills less than half of this one.
  double far_radius_pixels = 96;
  float faint_deviations = 2;   ///< With less contrast, a wider window is tried.
  int max_climb_voxels = 3;     ///< From a seed in the wall toward the lumen.
  Index noise_lag_voxels = 5;   ///< Smoothed noise is independent this far apart.
  double width_quantile = 0.4;  ///< Leaves out the chords along the vessel.
} kSeed;

// Takes the median of absolute differences to the deviation of either term.
constexpr float kDeviationPerDifference = 1.05F;

/// The samples around one seed.
class SeedSampler {
 public:
  SeedSampler(const Context& context, const Image& floats, const Index3& seed)
      : context_(context), floats_(floats), geometry_(floats.geometry()), seed_(seed) {
    near_ = values_at(neighbours_of(seed));
    const std::vector<Index3> voxels = window(kSeed.near_radius_voxels);
    around_ = values_at(voxels);
    median_ = quantile(around_, 0.5);
    measure_noise(voxels);
    if (!stands_out(median_, kSeed.faint_deviations)) widen();
  }

  float noise() const { return noise_; }
  /// Of the mean, which unlike the extremes is hardly moved by noise.
  float mean_contrast() const {
    return std::accumulate(near_.begin(), near_.end(), 0.0F) / static_cast<float>(near_.size()) - median_;
  }

  Surroundings surroundings() const {
    // A seed at the noise level is more likely in a faint bright vessel than in a faint dark one.
    const float own = near_[0] != median_ ? near_[0] - median_ : mean_contrast();
    const bool is_dark = own < -kSeed.faint_deviations * noise_;
    Surroundings found{.seed = seed_, .start = seed_, .noise = noise_};
    climb(found, is_dark ? -1 : 1);
    // Vessels, or air beside the organ, would draw the median their way.
    const float margin = std::max(std::abs(found.vessel - median_), 3 * noise_) / 2;
    std::vector<float> tissue = around_;
    std::erase_if(tissue, [&](float value) { return std::abs(value - median_) > margin; });
    found.tissue = quantile(tissue, 0.5);
    if (!is_dark) found.tissue = std::min(found.tissue, found.vessel);
    found.width = width_at(found);
    return found;
  }

 private:
  bool holds(const Index3& voxel) const { return VoxelBox{{}, geometry_.size}.contains(voxel); }

  /// The voxel itself comes first.
  std::vector<Index3> neighbours_of(const Index3& voxel) const {
    std::vector<Index3> voxels;
    for (Index n = 0; n < 27; ++n) {
      const Index3 step{(n + 1) % 3 - 1, (n / 3 + 1) % 3 - 1, (n / 9 + 1) % 3 - 1};
      if (holds(voxel + step)) voxels.push_back(voxel + step);
    }
    return voxels;
  }

  /// A seed in the wall has less than the vessel's value, so this goes on uphill while that is plainly so.
  void climb(Surroundings& found, float sign) const {
    for (int step = 0; step < kSeed.max_climb_voxels; ++step) {
      const std::vector<Index3> voxels = neighbours_of(found.start);
      const std::vector<float> values = values_at(voxels);
      const auto best = std::ranges::max_element(values, {}, [&](float value) { return sign * value; });
      if (step > 0 && sign * (*best - found.vessel) <= kPlainDeviations * noise_) return;
      found.start = voxels[best - values.begin()];
      found.vessel = *best;
    }
  }

  Index3 voxel_at(const Index3& origin, const Vec3& offset) const {
    const Vec3 steps = offset * geometry_.finest_spacing() / geometry_.spacing;
    return origin + Index3{std::llround(steps.x), std::llround(steps.y), std::llround(steps.z)};
  }

  std::vector<float> values_at(const std::vector<Index3>& voxels) const {
    const Grid<const float> grid{nullptr, geometry_.size};
    std::vector<Index> offsets;
    offsets.reserve(voxels.size());
    for (const Index3& voxel : voxels) offsets.push_back(grid.offset(voxel.x, voxel.y, voxel.z));
    return gather(context_, floats_, Buffer<Index>(context_, offsets));
  }

  /// A lattice over a square or a cube around the seed.
  std::vector<Index3> window(double radius) const {
    const Index side = geometry_.dimension() == 2 ? 24 : 12;
    // A point's place along one axis does not depend on the others.
    std::array<std::vector<Index>, 3> places;
    for (Index step = -side; step <= side; ++step) {
      const Index3 voxel =
          voxel_at(seed_, Vec3{1, 1, 1} * (static_cast<double>(step) * (radius / static_cast<double>(side))));
      for (int axis = 0; axis < geometry_.dimension(); ++axis) {
        if (voxel[axis] >= 0 && voxel[axis] < geometry_.size[axis]) places[axis].push_back(voxel[axis]);
      }
    }
    if (geometry_.dimension() == 2) places[2] = {0};
    std::vector<Index3> voxels;
    voxels.reserve(places[0].size() * places[1].size() * places[2].size());
    for (const Index z : places[2]) {
      for (const Index y : places[1]) {
        for (const Index x : places[0]) voxels.push_back({x, y, z});
      }
    }
    return voxels;
  }

  void measure_noise(std::vector<Index3> voxels) {
    for (Index3& voxel : voxels)
      voxel.x = voxel.x >= kSeed.noise_lag_voxels
                    ? voxel.x - kSeed.noise_lag_voxels
                    : std::min(voxel.x + kSeed.noise_lag_voxels, geometry_.size.x - 1);
    std::vector<float> differences = values_at(voxels);
    for (std::size_t i = 0; i < voxels.size(); ++i) differences[i] = std::abs(differences[i] - around_[i]);
    noise_ = kDeviationPerDifference * quantile(differences, 0.5);
  }

  /// By the median of the seed's neighbours, or twice as far by itself, as in a vessel of one voxel's width.
  bool stands_out(float median, float deviations) const {
    return std::abs(quantile(near_, 0.5) - median) > deviations * noise_ ||
           std::abs(near_[0] - median) > 2 * deviations * noise_;
  }

  /// The near window may lie inside a wide vessel. Only a plain contrast further out proves that.
  void widen() {
    const double farthest = geometry_.units == Units::mm ? kSeed.far_radius_mm / geometry_.finest_spacing()
                                                         : kSeed.far_radius_pixels;
    for (double radius = kSeed.near_radius_voxels; radius < farthest;) {
      radius = std::min(2 * radius, farthest);
      if (!stands_out(quantile(values_at(window(radius)), 0.5), kPlainDeviations)) continue;
      // The vessel may still fill nearly half of that window.
      radius_ = 1.5 * radius;
      around_ = values_at(window(radius_));
      median_ = quantile(around_, 0.5);
      return;
    }
  }

  double width_at(const Surroundings& found) const {
    const auto length = static_cast<Index>(2 * radius_);
    // Ray by ray, with opposite rays next to each other.
    std::vector<Index3> voxels;
    std::vector<std::size_t> ends;
    for (Index n = 0; n < (geometry_.dimension() == 2 ? 4 : 13); ++n) {
      const Vec3 step =
          Index3{n % 3 - 1, n / 3 % 3 - 1, geometry_.dimension() == 2 ? 0 : n / 9 - 1}.as<double>();
      for (const double sign : {-1.0, 1.0}) {
        for (Index along = 1; along <= length; ++along) {
          const Index3 voxel =
              voxel_at(found.start, step * (sign * static_cast<double>(along) / std::sqrt(dot(step, step))));
          if (holds(voxel)) voxels.push_back(voxel);
        }
        ends.push_back(voxels.size());
      }
    }
    const std::vector<float> values = values_at(voxels);
    const auto is_outside = [&](float value) { return (value - found.value_at(0.5)) * found.contrast() < 0; };
    std::vector<float> chords(ends.size() / 2, 1);
    auto ray = values.begin();
    for (std::size_t i = 0; i < ends.size(); ++i) {
      const auto end = values.begin() + static_cast<std::ptrdiff_t>(ends[i]);
      chords[i / 2] += static_cast<float>(std::find_if(ray, end, is_outside) - ray);
      ray = end;
    }
    return quantile(chords, kSeed.width_quantile);
  }

  const Context& context_;
  const Image& floats_;
  const Geometry& geometry_;
  Index3 seed_;
  std::vector<float> near_;  ///< The values of the seed, and then of its neighbours.
  std::vector<float> around_;
  float median_ = 0;  ///< Of those.
  double radius_ = kSeed.near_radius_voxels;
  float noise_ = 0;
};

}  // namespace

double smoothing_for(const Context& context, const Image& floats, const Index3& seed) {
  const SeedSampler sampler(context, floats, seed);
  if (sampler.noise() == 0) return 0;
  // A Gaussian of one width averages more voxels in 3D.
  const bool is_flat = floats.geometry().dimension() == 2;
  const double wanted = (is_flat ? 6 : 4) * sampler.noise() / std::abs(sampler.mean_contrast());
  return std::min(std::round(4 * wanted) / 4, is_flat ? 1.5 : 1.25);
}

Surroundings survey(const Context& context, const Image& smoothed, const Index3& seed) {
  return SeedSampler(context, smoothed, seed).surroundings();
}

}  // namespace tubula
