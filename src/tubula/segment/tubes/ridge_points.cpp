#include "tubula/segment/tubes/ridge_points.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <mutex>
#include <numbers>

#include "tubula/compute/dispatch.hpp"
#include "tubula/compute/grid.hpp"
#include "tubula/filters/resample/sampler.hpp"
#include "tubula/filters/smooth/gaussian.hpp"
#include "tubula/filters/smooth/pyramid.hpp"
#include "tubula/filters/values/scatter.hpp"
#include "tubula/segment/tubes/ridge_points_backend.hpp"

namespace tubula {
namespace {

constexpr struct RidgeSearchParameters {
  double aorta_sigma_mm = 16;        ///< The largest scale,
  double min_top_sigma_voxels = 8;   ///< kept within this
  double max_top_sigma_voxels = 64;  ///< and this, for other units and sizes.
  double significance_2d = 4.5;      ///< In standard deviations. Noise must push one curvature past it,
  double significance_3d = 4;        ///< and here two.
} kRidge;

/// An image on its way through the scales.
struct Level {
  Image floats;
  Vec3 variance;  ///< Of all the smoothing so far, per axis.
};

void smooth_to(const Context& context, Level& level, double sigma, const ProgressSpan& span) {
  constexpr Index kShortestAxis = 8;
  for (;;) {
    const Geometry& geometry = level.floats.geometry();
    std::array<bool, 3> halve{};
    for (int axis = 0; axis < 3; ++axis) {
      const double spacing = geometry.spacing[axis];
      halve[axis] = sigma > 1.99 * spacing && geometry.size[axis] >= kShortestAxis;
      if (halve[axis]) level.variance[axis] += spacing * spacing / 4;
    }
    if (halve == std::array<bool, 3>{}) break;
    level.floats = downsample(context, level.floats, halve);
  }
  Vec3 added;
  for (int axis = 0; axis < 3; ++axis)
    added[axis] = std::sqrt(std::max(sigma * sigma - level.variance[axis], 0.0));
  level.floats = gaussian_pass(context, level.floats, added, span);
  level.variance += added * added;
}

/// `search` holds all but the voxels.
std::vector<Cut> cuts_in(const Context& context, const Image& smoothed, const RidgeSearch& search,
                         const ProgressSpan& span) {
  TileNeeds needs = search_needs(context);
  needs.halo = {1, 1, 1};
  std::map<Index, std::vector<Cut>> by_tile;
  std::mutex mutex;
  chain_pass(context, smoothed, needs, span, [&](const Tile& tile) {
    RidgeSearch part = search;
    part.smoothed = read_grid<float>(tile.inputs[0]);
    part.core = tile.core;
    part.first = tile.offset;
    std::vector<Cut> cuts = TUBULA_DISPATCH(search_ridges, tile.context, part);
    std::erase_if(cuts, [](const Cut& cut) { return cut.radius == 0; });
    const std::scoped_lock lock(mutex);
    by_tile[tile.number] = std::move(cuts);
    return Image();
  });
  if (by_tile.size() == 1) return std::move(by_tile[0]);
  std::vector<Cut> cuts;
  for (const auto& [tile, found] : by_tile) cuts.insert(cuts.end(), found.begin(), found.end());
  return cuts;
}

}  // namespace

std::vector<double> ridge_sigmas(const SectionImage& image) {
  const Geometry& geometry = image.floats.geometry();
  const double voxel = image.oversampling * geometry.finest_spacing();
  const double largest = std::min(std::clamp(kRidge.aorta_sigma_mm, kRidge.min_top_sigma_voxels * voxel,
                                             kRidge.max_top_sigma_voxels * voxel),
                                  breadth(geometry) / 6);
  std::vector<double> sigmas{voxel};
  for (int step = 1; voxel * std::exp2(step / 2.0) <= 1.01 * largest; ++step)
    sigmas.push_back(voxel * std::exp2(step / 2.0));
  return sigmas;
}

std::vector<RidgePoints> find_ridge_points(const Context& context, const SectionImage& image,
                                           const std::vector<double>& sigmas, const Hounsfield& units) {
  const Geometry& full = image.floats.geometry();
  const double smoothing = image.oversampling * section_smoothing(full);
  const bool flat = full.dimension() == 2;

  const double significance = flat ? kRidge.significance_2d : kRidge.significance_3d;
  Level level{image.floats, Vec3{1, 1, 1} * (smoothing * smoothing)};
  std::vector<RidgePoints> scales;
  DataProbes on_data;
  curvature_noise(context, image.floats, full.finest_spacing(), &on_data);
  double most_noise = 0;
  double done = 0.1;
  for (const double sigma : sigmas) {
    // The finest scales take most of the time.
    const ProgressSpan span{done, (done + 0.8) / 2};
    done = span.to;
    smooth_to(context, level, sigma, {span.from, span.at(0.5)});
    const Geometry& grid = level.floats.geometry();
    const Vec3 sigma_in_voxels = Vec3{sigma, sigma, sigma} / grid.spacing;
    double noise = curvature_noise(context, level.floats, sigma, &on_data);
    // At coarse scales the spread comes from anatomy, the vessels included, and may not grow any further.
    if (scales.empty() || sigma < 1.5 * image.oversampling * full.finest_spacing())
      most_noise = std::max(most_noise, noise);
    noise = std::min({noise, most_noise, units.most_noise(sigma)});
    const RidgeSearch search{.sigma_in_voxels = sigma_in_voxels.as<float>(),
                             .threshold = static_cast<float>(significance * noise),
                             .origin = sampler_position(full, grid.origin),
                             .spacing = grid.spacing.as<float>(),
                             .radius = static_cast<float>(flat ? sigma : std::numbers::sqrt2 * sigma)};
    scales.push_back({sigma, grid.finest_spacing(), noise,
                      cuts_in(context, level.floats, search, {span.at(0.5), span.to})});
  }
  return scales;
}

}  // namespace tubula
