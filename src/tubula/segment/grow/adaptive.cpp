// A value's depth is the share of the way that it lies from the vessel's value to that of the tissue around.
// Each seed grows a core down to the depth k, or as far as it can without a leak, and a rim around that.
// Lengths are counted in the image's finest spacing.

#include "tubula/segment/grow/stages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "tubula/compute/grid.hpp"
#include "tubula/compute/progress.hpp"
#include "tubula/core/message.hpp"
#include "tubula/filters/smooth/gaussian.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/segment/grow/flood.hpp"
#include "tubula/segment/grow/seeds.hpp"

namespace tubula {
namespace {

constexpr struct AdaptiveGrowthParameters {
  double min_depth = 0.35;                 ///< No threshold parts equals, so a lower k limits the reach:
  double min_reach_voxels = 2;             ///< from this,
  double reach_doublings_per_k = 14;       ///< at this rate.
  double rim_share = 0.25;                 ///< Of the way from k to the tissue.
  int rim_voxels = 2;                      ///< As wide as blur spreads a wall.
  double depth_step = 0.05;                ///< Between the thresholds that are tried.
  double explosion_volume_ratio = 3;       ///< A leak multiplies the volume by this within two steps,
  double explosion_thickness_ratio = 1.4;  ///< and the thickness by this.
  double min_explosion_voxels = 13;        ///< A thinner one is a twig that finds its tree.
  double established_widths3 = 2;          ///< A smaller core has not yet left the seed.
  double bulk_widths = 3;                  ///< A region is no vessel if it is thicker than this
  double min_bulk_voxels = 16;             ///< and than this.
  double large_widths3 = 250;              ///< No one vessel fills this, and pores hide its thickness,
  double large_bulk_widths = 1.6;          ///< so less makes it bulk.
  double ball_gain = 2;                    ///< A limit on reach is preferred if it keeps so much more.
  double max_front_sections = 3.5;         ///< A front of more cross-sections has run into bulk.
  double noise_deviations = 3;             ///< Between a core and the tissue, at the default k.
  double faint_reach_voxels = 7;           ///< A faint seed stays this near,
  double faint_doublings_per_k = 8;        ///< unless k is raised.
} kAdaptive;

/// How far a core may go.
struct Limits {
  double depth;
  double reach = INFINITY;

  bool operator==(const Limits&) const = default;
};

Limits limits_for(const Surroundings& around, double k) {
  const double clear = std::clamp(1 - kAdaptive.noise_deviations * around.noise / std::abs(around.contrast()),
                                  kAdaptive.min_depth, kAdaptiveK);
  // The power takes the default k to that depth, and still lets k go all the way.
  Limits limits{std::max(std::pow(k, std::log(clear) / std::log(kAdaptiveK)), kAdaptive.min_depth)};
  if (k < kAdaptive.min_depth)
    limits.reach = kAdaptive.min_reach_voxels * std::exp2(kAdaptive.reach_doublings_per_k * k);
  if (around.is_faint())
    limits.reach = std::min(limits.reach, kAdaptive.faint_reach_voxels *
                                              std::exp2(kAdaptive.faint_doublings_per_k * (k - kAdaptiveK)));
  return limits;
}

/// Grows from one seed.
class Grower {
 public:
  Grower(const Context& context, const Image& smoothed, const Surroundings& around, double k)
      : context_(context),
        smoothed_(smoothed),
        around_(around),
        wanted_(limits_for(around, k)),
        rim_depth_(std::lerp(std::max(k, kAdaptive.min_depth), 1.0, kAdaptive.rim_share)) {}

  BitMask region(const Limits& limits) const {
    BitMask region = core(limits).region;
    const Admission rim = down_to(rim_depth_);
    for (int layer = 0; layer < kAdaptive.rim_voxels; ++layer)
      region = with_rim(context_, region, smoothed_, rim.low, rim.high);
    return region;
  }

  const Limits& wanted() const { return wanted_; }

  /// Tighter limits, if the wanted ones leak.
  std::optional<Limits> after_leak() const {
    const auto steps = static_cast<int>(std::ceil(wanted_.depth / kAdaptive.depth_step - 1e-6));
    const std::optional<int> explosion = step_before_explosion(steps);
    const bool is_large =
        dimension() == 3 && volume_at(wanted_) > kAdaptive.large_widths3 * std::pow(around_.width, 3);
    const double bulk =
        std::max((is_large ? kAdaptive.large_bulk_widths : kAdaptive.bulk_widths) * around_.width,
                 kAdaptive.min_bulk_voxels);
    for (int step = explosion.value_or(steps); step > 0; --step) {
      if (thickness_at(at_step(step)) > bulk) continue;
      if (step == steps) return std::nullopt;
      // The step just before a leak holds its first trickle.
      const Limits shallow = at_step(step == explosion ? step : std::max(step - 1, 1));
      // If the bulk is nearly as bright as the vessel, that leaves only a speck.
      const Limits ball = within_reach();
      return volume_at(ball) > kAdaptive.ball_gain * volume_at(shallow) && thickness_at(ball) <= bulk
                 ? ball
                 : shallow;
    }
    return within_reach();
  }

 private:
  Admission down_to(double depth) const {
    const float value = around_.value_at(depth);
    const bool is_dark = around_.contrast() < 0;
    return {
        .test = Admission::Test::band, .low = is_dark ? -FLT_MAX : value, .high = is_dark ? value : FLT_MAX};
  }

  /// A core's volume, its thickness and the region itself are mostly asked for in a row.
  const Flood& core(const Limits& limits) const {
    if (!latest_ || latest_->first != limits) {
      latest_.reset();
      latest_.emplace(limits, grow_core(limits));
    }
    return latest_->second;
  }

  Flood grow_core(const Limits& limits) const {
    Admission admission = down_to(limits.depth);
    const Geometry& geometry = smoothed_.geometry();
    if (std::isfinite(limits.reach)) {
      const Vec3 to_start = (around_.start - around_.seed).as<double>() * geometry.spacing;
      const double radius =
          std::max(limits.reach * geometry.finest_spacing(), 1.01 * std::sqrt(dot(to_start, to_start)));
      admission.reach = {around_.seed, geometry.spacing / radius};
    }
    return flood(context_, smoothed_, admission, {around_.start});
  }

  Limits at_step(int step) const {
    return {std::min(step * kAdaptive.depth_step, wanted_.depth), wanted_.reach};
  }

  /// With its rim, which closes the pores of a leak into noisy tissue.
  double thickness_at(const Limits& limits) const {
    return thickness(context_, region(limits), smoothed_.geometry());
  }

  double volume_at(const Limits& limits) const {
    const Geometry& geometry = smoothed_.geometry();
    auto volume = static_cast<double>(core(limits).tally.voxels);
    for (int axis = 0; axis < dimension(); ++axis)
      volume *= geometry.spacing[axis] / geometry.finest_spacing();
    return volume;
  }

  int dimension() const { return smoothed_.geometry().dimension(); }

  std::optional<int> step_before_explosion(int steps) const {
    const double established = kAdaptive.established_widths3 * std::pow(around_.width, dimension());
    // In 2D, a strip that merely gets longer becomes up to twice as thick as it is wide.
    const double least_thickness =
        std::max(kAdaptive.min_explosion_voxels, dimension() == 2 ? 2.2 * around_.width : 0);
    std::vector<double> volumes{0};
    for (int step = 1; step <= steps; ++step) {
      volumes.push_back(volume_at(at_step(step)));
      const int before = std::max(step - 2, 1);
      if (volumes[before] < established || volumes[step] < kAdaptive.explosion_volume_ratio * volumes[before])
        continue;
      if (thickness_at(at_step(step)) >
          std::max(kAdaptive.explosion_thickness_ratio * thickness_at(at_step(before)), least_thickness))
        return before;
    }
    return std::nullopt;
  }

  /// For a bulk that is as bright as the vessel: the reach at which the front starts to widen.
  Limits within_reach() const {
    const double widest_front = kAdaptive.max_front_sections * std::pow(around_.width, dimension() - 1);
    Limits limits{wanted_.depth,
                  std::min(std::max(around_.width, 2 * kAdaptive.min_reach_voxels), wanted_.reach)};
    for (double volume = volume_at(limits);;) {
      const Limits longer{limits.depth, limits.reach + std::max(limits.reach / 10, 2.0)};
      const double gained = volume_at(longer) - volume;
      if (gained == 0 || longer.reach > wanted_.reach ||
          gained > widest_front * (longer.reach - limits.reach))
        return limits;
      limits = longer;
      volume += gained;
    }
  }

  const Context& context_;
  const Image& smoothed_;
  Surroundings around_;
  Limits wanted_;
  double rim_depth_;
  mutable std::optional<std::pair<Limits, Flood>> latest_;
};

std::string leak_report(const Surroundings& around, const Limits& wanted, const Limits& kept,
                        const Geometry& geometry) {
  const std::string retreat = kept.depth < wanted.depth
                                  ? fmt::format("{:.4g}", around.value_at(kept.depth))
                                  : fmt::format("within {:.3g} {} of the seed",
                                                kept.reach * geometry.finest_spacing(), name(geometry.units));
  return fmt::format(
      "growth to {:.4g} leaked out of the vessel, so it backed off to {}; add seeds in what is missing",
      around.value_at(wanted.depth), retreat);
}

/// Adds one seed's region to `whole`, and what there is to say about it to `result`.
void grow_seed(const Context& context, const Image& floats, const Image& smoothed, const Vec3& seed,
               const BitMask& whole, Growth& result) {
  const Geometry& geometry = floats.geometry();
  const Index3 voxel = seed_voxel(seed, geometry);
  const auto warn = [&](const std::string& problem) {
    float value = 0;
    copy_to_host(context, &value, &read_grid<float>(floats)(voxel.x, voxel.y, voxel.z), sizeof(value));
    result.warnings.push_back(
        fmt::format("{} has the value {:.7g}{}", seed_name(seed, geometry), value, problem));
  };
  const Surroundings around = survey(context, smoothed, voxel);
  // Smoothing a constant leaves rounding errors.
  if (std::abs(around.contrast()) <= 1e-6 * std::abs(around.tissue))
    return warn(
        worded(" and does not stand out from its surroundings; move it into a vessel, or use <rule=band>"));
  const Grower grower(context, smoothed, around, *result.k);
  if (around.is_faint()) {
    warn(
        fmt::format(" and hardly stands out from its surroundings at {:.4g}, so growth stayed within {:.3g} "
                    "{}; move it, or raise -k",
                    around.tissue, grower.wanted().reach * geometry.finest_spacing(), name(geometry.units)));
  }
  const std::optional<Limits> tighter = grower.after_leak();
  if (tighter) warn("; " + leak_report(around, grower.wanted(), *tighter, geometry));
  result.leaked |= tighter.has_value();
  add_region(context, grower.region(tighter.value_or(grower.wanted())), whole);
}

}  // namespace

Growth grow_adaptively(const Context& context, const Image& image, const std::vector<Vec3>& seeds, double k) {
  const Geometry& geometry = image.geometry();
  Growth result{.k = k};
  const BitMask whole(context, geometry.size);
  const Image floats = to_float(context, image);
  std::map<double, std::vector<Vec3>> seeds_by_sigma;
  for (const Vec3& seed : seeds)
    seeds_by_sigma[smoothing_for(context, floats, seed_voxel(seed, geometry))].push_back(seed);
  Smoother smoother(Border::repeat);
  double done = 0;
  for (const auto& [sigma, group] : seeds_by_sigma) {
    const Image smoothed =
        sigma == 0 ? floats
                   : smoother(context, floats, Vec3{sigma, sigma, sigma} * geometry.finest_spacing());
    for (const Vec3& seed : group) {
      grow_seed(context, floats, smoothed, seed, whole, result);
      report_progress(context, "growing", ++done / static_cast<double>(seeds.size()));
    }
  }
  result.voxels = count_voxels(context, whole);
  result.mask = unpack_bits(context, whole, geometry);
  return result;
}

}  // namespace tubula
