// A value's depth is the share of the way that it lies from the vessel's value to that of the tissue around.
// Each seed grows a core down to the depth k, or as far as it can without a leak, and a rim around that.
// Lengths are counted in the image's finest spacing.

#include "tubula/segment/grow/stages.hpp"

#include <fmt/core.h>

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
#include "tubula/segment/grow/survey.hpp"

namespace tubula {
namespace {

// No threshold parts a vessel from an equally bright neighbour, so a lower k shortens the reach instead.
constexpr double kLeastDepth = 0.35;
constexpr double kLeastReach = 2;
constexpr double kDoublingsOfReachPerK = 14;

// The rim goes this share of the way from k to the tissue.
constexpr double kRimShare = 0.25;
constexpr int kRimLayers = 2;

constexpr double kRung = 0.05;
// A leak within two rungs multiplies the volume and the thickness by at least these.
constexpr double kBurstInVolume = 3;
constexpr double kBurstInThickness = 1.4;
// A thinner burst is a twig that finds its tree.
constexpr double kLeastBurst = 13;
// A core of fewer cubes of the vessel's width has not left the seed, and bursts when it finds the vessel.
constexpr double kEstablishedWidths = 2;
// A region is bulk if it is thicker than both.
constexpr double kBulkInWidths = 3;
constexpr double kLeastBulk = 16;
// In 3D, twigs and pores hide an organ's thickness. Less of it will do in a region of this many cubes of the
// vessel's width, which no one vessel fills.
constexpr double kVastInWidths = 250;
constexpr double kVastBulkInWidths = 1.6;
// After a leak, a ball around the seed is preferred to a lesser depth if it keeps this many times as much.
constexpr double kGainOfBall = 2;
// The front of a region runs into bulk when it outgrows this many of the vessel's cross-sections.
constexpr double kFrontInSections = 3.5;

// At the default k, a core keeps this many deviations of the noise clear of the tissue. A seed whose contrast
// is not plain stays near, unless k is raised.
constexpr double kClearDeviations = 3;
constexpr double kFaintReach = 7;
constexpr double kDoublingsOfFaintReachPerK = 8;

/// How far a core may go.
struct Limits {
  double depth;
  double reach = INFINITY;

  bool operator==(const Limits&) const = default;
};

Limits limits_for(const Surroundings& around, double k) {
  const double clear =
      std::clamp(1 - kClearDeviations * around.noise / std::abs(around.contrast()), kLeastDepth, kAdaptiveK);
  // The power takes the default k to that depth, and still lets k go all the way.
  Limits limits{std::max(std::pow(k, std::log(clear) / std::log(kAdaptiveK)), kLeastDepth)};
  if (k < kLeastDepth) limits.reach = kLeastReach * std::exp2(kDoublingsOfReachPerK * k);
  if (around.is_faint())
    limits.reach =
        std::min(limits.reach, kFaintReach * std::exp2(kDoublingsOfFaintReachPerK * (k - kAdaptiveK)));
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
        rim_depth_(std::lerp(std::max(k, kLeastDepth), 1.0, kRimShare)) {}

  BitMask region(const Limits& limits) const {
    BitMask region = core(limits).region;
    const Admission rim = down_to(rim_depth_);
    for (int layer = 0; layer < kRimLayers; ++layer)
      region = with_rim(context_, region, smoothed_, rim.low, rim.high);
    return region;
  }

  const Limits& wanted() const { return wanted_; }

  /// Tighter limits, if the wanted ones leak.
  std::optional<Limits> after_leak() const {
    const auto rungs = static_cast<int>(std::ceil(wanted_.depth / kRung - 1e-6));
    const std::optional<int> burst = rung_before_burst(rungs);
    const bool is_vast = dimension() == 3 && volume_at(wanted_) > kVastInWidths * std::pow(around_.width, 3);
    const double bulk = std::max((is_vast ? kVastBulkInWidths : kBulkInWidths) * around_.width, kLeastBulk);
    for (int rung = burst.value_or(rungs); rung > 0; --rung) {
      if (thickness_at(at_rung(rung)) > bulk) continue;
      if (rung == rungs) return std::nullopt;
      // The rung just before a leak holds its first trickle.
      const Limits shallow = at_rung(rung == burst ? rung : std::max(rung - 1, 1));
      // If the bulk is nearly as bright as the vessel, that leaves only a speck.
      const Limits ball = within_reach();
      return volume_at(ball) > kGainOfBall * volume_at(shallow) && thickness_at(ball) <= bulk ? ball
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

  Limits at_rung(int rung) const { return {std::min(rung * kRung, wanted_.depth), wanted_.reach}; }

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

  std::optional<int> rung_before_burst(int rungs) const {
    const double established = kEstablishedWidths * std::pow(around_.width, dimension());
    // In 2D, a strip that merely gets longer becomes up to twice as thick as it is wide.
    const double least_thickness = std::max(kLeastBurst, dimension() == 2 ? 2.2 * around_.width : 0);
    std::vector<double> volumes{0};
    for (int rung = 1; rung <= rungs; ++rung) {
      volumes.push_back(volume_at(at_rung(rung)));
      const int before = std::max(rung - 2, 1);
      if (volumes[before] < established || volumes[rung] < kBurstInVolume * volumes[before]) continue;
      if (thickness_at(at_rung(rung)) >
          std::max(kBurstInThickness * thickness_at(at_rung(before)), least_thickness))
        return before;
    }
    return std::nullopt;
  }

  /// For a bulk that is as bright as the vessel: the reach at which the front starts to widen.
  Limits within_reach() const {
    const double widest_front = kFrontInSections * std::pow(around_.width, dimension() - 1);
    Limits limits{wanted_.depth, std::min(std::max(around_.width, 2 * kLeastReach), wanted_.reach)};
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
