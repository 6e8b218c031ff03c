#include "tubula/surface/vessel/occupancy.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "tubula/compute/parallel.hpp"
#include "tubula/core/message.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/filters/resample/sampler.hpp"
#include "tubula/filters/segment_index.hpp"
#include "tubula/filters/values/convert.hpp"

namespace tubula {
namespace {

constexpr struct GreyLevelParameters {
  int rays = 12;             ///< Around each point of a centerline.
  int pooled_points = 4;     ///< On each side, whose levels are taken together.
  double clear_blurs = 2.5;  ///< This far from the wall, the blur has died away.
  double least_blur = 0.4;   ///< In voxels.
  double agreeing_share =
      0.8;  ///< Of the vessels' length must be all brighter, or all darker, than around it.
  float highest_share = 1.5F;  ///< What is brighter beside a vessel is bone.
  // The mask keeps its say where the grey values show no clear edge:
  Ramp contrast_to_spread{2, 7};  ///< in noise,
  Ramp radius_in_blurs{1, 2};     ///< in a vessel that blur dims,
  Ramp share_beyond{0.55, 0.25};  ///< and where something as bright lies beside it.
} kGrey;

constexpr float kGradedNone = 64;
constexpr float kGradedFull = 192;

std::uint8_t graded(float share) {
  return static_cast<std::uint8_t>(
      std::clamp(std::lerp(kGradedNone, kGradedFull, share) + 0.5F, 0.0F, 255.0F));
}

/// Reads a scan at points of the patient frame.
class ScanReader {
 public:
  explicit ScanReader(Image floats) : floats_(std::move(floats)), sampler_(floats_) {}

  std::optional<float> operator()(const Vec3& point) const {
    const Geometry& grid = floats_.geometry();
    const Vec3 index = grid.world_to_index(point);
    for (int axis = 0; axis < 3; ++axis) {
      if (!(index[axis] >= -0.5 && index[axis] <= static_cast<double>(grid.size[axis]) - 0.5))
        return std::nullopt;
    }
    return sampler_((index * grid.spacing).as<float>());
  }

 private:
  Image floats_;
  Sampler sampler_;
};

struct GreyLevels {
  float around = 0;
  float contrast = 0;  ///< What the lumen would have without blur. 0 where the scan does not reach.
  float trust = 0;
};

/// For each segment of a branch.
std::vector<GreyLevels> grey_levels_of(const Branch& branch, const ScanReader& scan, double blur) {
  const Index count = std::ssize(branch.points) - 1;
  std::vector<std::vector<float>> within(count);
  std::vector<std::vector<float>> around(count);
  for (Index i = 0; i < count; ++i) {
    const Vec3 axis = normalized(branch.points[i + 1] - branch.points[i]);
    const Vec3 u = perpendicular(axis);
    const double widest = branch.max_diameters.empty() ? branch.radii[i] : branch.max_diameters[i] / 2;
    const double inner = std::max(branch.radii[i] - kGrey.clear_blurs * blur, 0.0) / 2;
    for (int ray = 0; ray < kGrey.rays; ++ray) {
      const double angle = 2 * std::numbers::pi * ray / kGrey.rays;
      const Vec3 way = u * std::cos(angle) + cross(axis, u) * std::sin(angle);
      if (const auto grey = scan(branch.points[i] + way * inner)) within[i].push_back(*grey);
      if (const auto grey = scan(branch.points[i] + way * (widest + kGrey.clear_blurs * blur)))
        around[i].push_back(*grey);
    }
  }
  std::vector<GreyLevels> levels(count);
  for (Index i = 0; i < count; ++i) {
    if (within[i].empty() || around[i].empty()) continue;
    const auto pooled = [&](const std::vector<std::vector<float>>& samples, double fraction) {
      std::vector<float> all;
      for (Index k = std::max<Index>(i - kGrey.pooled_points, 0);
           k < std::min(i + kGrey.pooled_points + 1, count); ++k)
        all.insert(all.end(), samples[k].begin(), samples[k].end());
      return quantile(std::move(all), fraction);
    };
    // What a blurred disc keeps of its contrast on its axis.
    const double shown = 1 - std::exp(-std::pow(std::max(branch.radii[i] / blur, 1.0), 2) / 2);
    GreyLevels& level = levels[i];
    level.around = pooled(around, 0.5);
    level.contrast = static_cast<float>((pooled(within, 0.5) - level.around) / shown);
    // In normal noise these lie one standard deviation apart.
    const float spread = pooled(around, 0.69) - pooled(around, 0.31);
    level.trust = kGrey.contrast_to_spread(std::abs(level.contrast) / (spread + 1e-30F)) *
                  static_cast<float>(kGrey.radius_in_blurs(branch.radii[i] / blur));
  }
  return levels;
}

/// Only contrasts of the usual sign are trusted.
void keep_agreeing(std::vector<GreyLevels>& levels) {
  const Index bright = std::ranges::count_if(levels, [](GreyLevels level) { return level.contrast > 0; });
  const Index dark = std::ranges::count_if(levels, [](GreyLevels level) { return level.contrast < 0; });
  if (static_cast<double>(std::max(bright, dark)) < kGrey.agreeing_share * std::ssize(levels)) {
    throw input_error(
        "<scan> does not show the vessels where they lie; give the scan that they were found in, with the "
        "same spacing");
  }
  for (GreyLevels& level : levels) {
    if ((level.contrast > 0) != (bright > dark)) level.trust = 0;
  }
}

/// The share of a voxel at the wall of a tube, for which the mask has `given`.
float share_at(const Vec3& point, float given, const TubeSegment& tube, const GreyLevels& level,
               const ScanReader& scan, double blur) {
  const std::optional<float> grey = scan(point);
  if (!grey || level.trust == 0) return given;
  const auto share_of = [&](float value) { return (value - level.around) / level.contrast; };
  const float share = share_of(*grey);
  if (share >= kGrey.highest_share) return given;
  const double along = tube.nearest_fraction(point);
  const Vec3 outward = normalized(point - tube.position_at(along));
  const float beyond =
      share_of(scan(point + outward * (2 * kGrey.clear_blurs * blur)).value_or(level.around));
  // Blur draws the half level of a round wall inward, by its variance over the diameter.
  const float edge = 4 * std::max(share * (1 - share), 0.0F);
  const auto lost =
      static_cast<float>(edge * blur / (2 * tube.radius_at(along) * std::sqrt(2 * std::numbers::pi)));
  return std::lerp(given, share + std::min(lost, 0.25F), level.trust * kGrey.share_beyond(beyond));
}

/// For each voxel of a row, how many of the 27 around it are set. The edge's voxels are repeated.
std::vector<std::uint8_t> set_around(const Grid<const std::uint8_t>& mask, Index y, Index z) {
  std::vector<std::uint8_t> sums(mask.size.x + 2);
  for (int near = 0; near < 9; ++near) {
    const std::uint8_t* row = mask.row(std::clamp<Index>(y + near % 3 - 1, 0, mask.size.y - 1),
                                       std::clamp<Index>(z + near / 3 - 1, 0, mask.size.z - 1));
    std::transform(row, row + mask.size.x, sums.begin() + 1, sums.begin() + 1, std::plus());
  }
  sums.front() = sums[1];
  sums.back() = sums[mask.size.x];
  for (Index x = 0; x < mask.size.x; ++x) sums[x] += sums[x + 1] + sums[x + 2];
  return sums;
}

}  // namespace

Occupancy occupancy_of(const Image& lumen) {
  if (lumen.empty() || lumen.type() == PixelType::uint8) return {lumen};
  Image voxels(lumen.geometry(), PixelType::uint8);
  const auto* shares = lumen.data<float>();
  std::transform(shares, shares + lumen.geometry().voxel_count(), voxels.data<std::uint8_t>(), graded);
  return {voxels, kGradedNone, kGradedFull, true};
}

Occupancy occupancy_from_scan(const Context& context, const Image& mask, const Graph& graph,
                              const Image& scan, double blur) {
  const std::vector<TubeSegment> segments = segments_of(graph);
  if (segments.empty()) return {mask};
  const Geometry& grid = mask.geometry();
  blur = std::max(blur, kGrey.least_blur * grid.finest_spacing());
  const ScanReader reader(to_float(context, scan));
  std::vector<GreyLevels> levels;
  for (const Branch& branch : graph.branches) {
    const std::vector<GreyLevels> own =
        grey_levels_of(branch, reader, std::max(blur, kGrey.least_blur * grid.coarsest_spacing()));
    levels.insert(levels.end(), own.begin(), own.end());
  }
  keep_agreeing(levels);

  const SegmentIndex index(segments);
  const auto set = read_grid<std::uint8_t>(mask);
  Image voxels(grid, PixelType::uint8);
  parallel_for(context, grid.size.y * grid.size.z, 64, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const Index y = row % grid.size.y;
      const Index z = row / grid.size.y;
      const std::vector<std::uint8_t> sums = set_around(set, y, z);
      std::uint8_t* shares = write_grid<std::uint8_t>(voxels).row(y, z);
      for (Index x = 0; x < grid.size.x; ++x) {
        shares[x] = static_cast<std::uint8_t>(set(x, y, z) != 0 ? kGradedFull : kGradedNone);
        if (sums[x] == 0 || sums[x] == 27) continue;
        const Vec3 point = grid.index_to_world(Index3{x, y, z}.as<double>());
        const Index nearest = index.nearest(point).segment;
        shares[x] = graded(share_at(point, set(x, y, z), segments[nearest], levels[nearest], reader, blur));
      }
    }
  });
  return {voxels, kGradedNone, kGradedFull, true};
}

}  // namespace tubula
