#include "tubula/segment/tubes/ridge_points.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <map>
#include <mutex>
#include <numbers>
#include <utility>

#include "tubula/compute/dispatch.hpp"
#include "tubula/compute/grid.hpp"
#include "tubula/compute/slabs.hpp"
#include "tubula/compute/tasks.hpp"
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

using Halving = std::array<bool, 3>;

/// An image on its way through the scales.
struct Level {
  Image floats;
  Vec3 variance;  ///< Of all the smoothing so far, per axis.

  /// The axes that are finer than `sigma` needs.
  Halving too_fine_for(double sigma) const {
    constexpr Index kShortestAxis = 8;
    const Geometry& geometry = floats.geometry();
    Halving halve{};
    for (int axis = 0; axis < 3; ++axis)
      halve[axis] = sigma > 1.99 * geometry.spacing[axis] && geometry.size[axis] >= kShortestAxis;
    return halve;
  }

  void take_halved(const Halving& halve, Image coarse) {
    const Vec3& spacing = floats.geometry().spacing;
    for (int axis = 0; axis < 3; ++axis) {
      if (halve[axis]) variance[axis] += spacing[axis] * spacing[axis] / 4;
    }
    floats = std::move(coarse);
  }

  /// The smoothing that is missing to `sigma`. It counts as done.
  Vec3 step_to(double sigma) {
    Vec3 added;
    for (int axis = 0; axis < 3; ++axis)
      added[axis] = std::sqrt(std::max(sigma * sigma - variance[axis], 0.0));
    variance += added * added;
    return added;
  }
};

/// `search` holds all but the voxels. `first` is where `smoothed` starts in its grid.
UnsetVector<Cut> cuts_in(const Context& context, const Image& smoothed, const VoxelBox& core,
                         const Index3& first, RidgeSearch search) {
  search.smoothed = read_grid<float>(smoothed);
  search.core = core;
  search.first = first;
  return filtered(context, TUBULA_DISPATCH(search_ridges, context, search),
                  [](const Cut& cut) { return cut.radius != 0; });
}

UnsetVector<Cut> cuts_in_tiles(const Context& context, const Image& smoothed, const RidgeSearch& search,
                               const ProgressSpan& span) {
  TileNeeds needs = search_needs(context);
  needs.halo = {1, 1, 1};
  std::map<Index, UnsetVector<Cut>> by_tile;
  std::mutex mutex;
  chain_pass(context, smoothed, needs, span, [&](const Tile& tile) {
    UnsetVector<Cut> cuts = cuts_in(tile.context, tile.inputs[0], tile.core, tile.offset, search);
    const std::scoped_lock lock(mutex);
    by_tile[tile.number] = std::move(cuts);
    return Image();
  });
  if (by_tile.size() == 1) return std::move(by_tile[0]);
  UnsetVector<Cut> cuts;
  for (const auto& [tile, found] : by_tile) cuts.insert(cuts.end(), found.begin(), found.end());
  return cuts;
}

/// Searches one scale after another, from the finest.
class ScaleSearch {
 public:
  ScaleSearch(const Context& context, const SectionImage& image, const Hounsfield& units)
      : context_(context), units_(units), full_(image.floats.geometry()), oversampling_(image.oversampling) {
    const double smoothing = oversampling_ * section_smoothing(full_);
    level_ = {image.floats, Vec3{1, 1, 1} * (smoothing * smoothing)};
    curvature_noise(context, image.floats, full_.finest_spacing(), &on_data_);
  }

  std::vector<RidgePoints> run(const std::vector<double>& sigmas) {
    if (slabs_.size() > 1) search_in_slabs(sigmas);
    while (scales_.size() < sigmas.size()) search_whole(sigmas[scales_.size()]);
    return std::move(scales_);
  }

 private:
  /// The finest scales take most of the time.
  static double progress_before(std::size_t scale) { return 0.8 - std::ldexp(0.7, -static_cast<int>(scale)); }

  /// Adds a scale on the level's grid, as yet without cuts, and says how to find them.
  RidgeSearch open_scale(double sigma, double noise) {
    // At coarse scales the spread comes from anatomy, the vessels included, and may not grow any further.
    if (scales_.empty() || sigma < 1.5 * oversampling_ * full_.finest_spacing())
      most_noise_ = std::max(most_noise_, noise);
    noise = std::min({noise, most_noise_, units_.most_noise(sigma)});
    const Geometry& grid = level_.floats.geometry();
    scales_.push_back({sigma, grid.finest_spacing(), noise});
    const bool flat = full_.dimension() == 2;
    return {.sigma_in_voxels = (Vec3{sigma, sigma, sigma} / grid.spacing).as<float>(),
            .threshold = static_cast<float>((flat ? kRidge.significance_2d : kRidge.significance_3d) * noise),
            .origin = sampler_position(full_, grid.origin),
            .spacing = grid.spacing.as<float>(),
            .radius = static_cast<float>(flat ? sigma : std::numbers::sqrt2 * sigma)};
  }

  void search_whole(double sigma) {
    const ProgressSpan span{progress_before(scales_.size()), progress_before(scales_.size() + 1)};
    for (Halving halve; (halve = level_.too_fine_for(sigma)) != Halving{};)
      level_.take_halved(halve, downsample(context_, level_.floats, halve));
    level_.floats = gaussian_pass(context_, level_.floats, level_.step_to(sigma), {span.from, span.at(0.5)});
    const RidgeSearch search = open_scale(sigma, curvature_noise(context_, level_.floats, sigma, &on_data_));
    scales_.back().cuts = cuts_in_tiles(context_, level_.floats, search, {span.at(0.5), span.to});
  }

  /// Smooths a slab by each step in turn, and calls `body(step, smoothed)` with one more slice to each side.
  template <class Body>
  void smooth_slab(const Slab& slab, const std::vector<Vec3>& steps, const Body& body) const {
    const auto reach = [&](const Vec3& step) { return smoothing_radius(step.z / full_.spacing.z); };
    Index halo = 1;
    for (const Vec3& step : steps) halo += reach(step);
    SlabImage smoothed{level_.floats};
    for (std::size_t step = 0; step < steps.size(); ++step) {
      halo -= reach(steps[step]);
      smoothed = gaussian_in(context_, smoothed, slab.widened(halo), steps[step]);
      body(step, smoothed.within(slab.widened(1)));
    }
  }

  /// For each step, the smoothed values at linear offsets.
  std::vector<std::vector<float>> probe_slabs(const std::vector<Vec3>& steps,
                                              const std::vector<Index>& offsets) const {
    const Index slice = full_.size.x * full_.size.y;
    std::vector values(steps.size(), std::vector<float>(offsets.size()));
    for (const Slab& slab : slabs_) {
      smooth_slab(slab, steps, [&](std::size_t step, const SlabImage& smoothed) {
        const auto* voxels = smoothed.image.data<float>();
        for (std::size_t i = 0; i < offsets.size(); ++i) {
          if (offsets[i] >= slab.begin * slice && offsets[i] < slab.end * slice)
            values[step][i] = voxels[offsets[i] - smoothed.first * slice];
        }
      });
    }
    return values;
  }

  /// The scales that stay on the full grid. A threshold follows from the noise of all slabs, so each is
  /// smoothed twice.
  void search_in_slabs(const std::vector<double>& sigmas) {
    std::vector<Vec3> steps;
    Halving halve{};
    while (steps.size() < sigmas.size() && (halve = level_.too_fine_for(sigmas[steps.size()])) == Halving{})
      steps.push_back(level_.step_to(sigmas[steps.size()]));
    if (steps.empty()) return;
    const std::vector<std::vector<float>> probed = probe_slabs(steps, noise_probes(full_.size));
    std::vector<RidgeSearch> searches;
    for (std::size_t step = 0; step < steps.size(); ++step)
      searches.push_back(
          open_scale(sigmas[step], curvature_noise(full_, sigmas[step], probed[step], &on_data_)));

    Image coarse =
        halve == Halving{} ? Image() : allocate_image(context_, halved(full_, halve), PixelType::float32);
    const ProgressSpan span{progress_before(0), progress_before(steps.size())};
    for (const Slab& slab : slabs_) {
      smooth_slab(slab, steps, [&](std::size_t step, const SlabImage& smoothed) {
        const VoxelBox core{{0, 0, slab.begin - smoothed.first},
                            {full_.size.x, full_.size.y, slab.end - smoothed.first}};
        std::ranges::copy(cuts_in(context_, smoothed.image, core, {0, 0, smoothed.first}, searches[step]),
                          std::back_inserter(scales_[step].cuts));
        if (step + 1 < steps.size() || coarse.empty()) return;
        SlabImage{downsample(context_, smoothed.within(slab).image, halve), slab.begin / (halve[2] ? 2 : 1)}
            .copy_into(context_, coarse);
      });
      report_progress(context_, search_needs(context_).stage,
                      span.at(static_cast<double>(slab.end) / static_cast<double>(full_.size.z)));
    }
    level_.take_halved(halve, std::move(coarse));
  }

  const Context& context_;
  const Hounsfield& units_;
  Geometry full_;
  double oversampling_;
  std::vector<Slab> slabs_ = slabs_of(context_, full_);
  Level level_;
  DataProbes on_data_;
  double most_noise_ = 0;
  std::vector<RidgePoints> scales_;
};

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
  return ScaleSearch(context, image, units).run(sigmas);
}

}  // namespace tubula
