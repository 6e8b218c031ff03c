#include "tubula/segment/contour.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "tubula/compute/progress.hpp"
#include "tubula/core/message.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/filters/label.hpp"
#include "tubula/filters/resample/box.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/filters/values/voxelwise.hpp"
#include "tubula/segment/contour/levels.hpp"
#include "tubula/segment/grow/seeds.hpp"

namespace tubula {
namespace {

constexpr struct ContourParameters {
  float snake_tension = 0.4F;  ///< The cost of the outline, against a pressure of 1.
  float chan_vese_tension = 0.08F;
  float noise_tension_3d = 2.5F;  ///< Added for each unit of noise over contrast,
  float noise_tension_2d = 0.3F;
  float max_noise_ratio = 0.2F;      ///< up to this.
  float level_tolerance = 0.03F;     ///< Of the contrast. A smaller change lets the front rest.
  float edge_in_contrast = 0.03F;    ///< The slope per voxel that halves a snake's cost,
  float edge_in_noise = 0.1F;        ///< plus this share of the noise.
  double min_contrast_to_noise = 3;  ///< A contour in noise alone reaches about 2.
  double resel_voxels = 3.5;         ///< The side of a resolution element in the smoothed image.
  double min_faint_contrast = 1.2;   ///< In standard deviations: of a faint region's voxels,
  double min_faint_z = 3.8;          ///< and of their mean.
} kContour;

void check_contour(const Image& image, const std::vector<Vec3>& seeds, const ContourOptions& options) {
  if (image.empty()) throw input_error("the image is empty; a contour needs voxels");
  if (seeds.empty()) throw usage_error("a contour needs a seed; give <seeds> or <seed_voxels>");
  if (options.level && !(*options.level > 0 && *options.level < 1))
    throw usage_error("<level> cannot be {}; give more than 0 and less than 1", *options.level);
  if (!(options.smoothness >= 0.01 && options.smoothness <= 100))
    throw usage_error("<smoothness> cannot be {}; give 0.01 to 100", options.smoothness);
}

ContourForces forces_for(const GreyLevels& levels, const ContourOptions& options, const Geometry& geometry) {
  const float noise = levels.noise / std::abs(levels.contrast());
  // Noise has many more ways out of a region in 3D. A snake's edges hold it only against a weak pressure.
  const float against_noise =
      (geometry.dimension() == 3 ? kContour.noise_tension_3d : kContour.noise_tension_2d) *
      std::min(noise, kContour.max_noise_ratio);
  const float tension =
      (options.method == ContourMethod::snake ? kContour.snake_tension : kContour.chan_vese_tension) +
      against_noise;
  // A faint region's level is raised out of the noise, which would otherwise flood its surroundings.
  const auto level = static_cast<float>(*options.level);
  const float share = std::clamp(2 * level * noise, level, (1 + level) / 2);
  return {.per_voxel = (Vec3{1, 1, 1} / geometry.spacing * geometry.finest_spacing()).as<float>(),
          .threshold = levels.outside + share * levels.contrast(),
          .per_grey = 2 / levels.contrast(),
          .tension = static_cast<float>(options.smoothness) * tension};
}

/// Moves the front until it rests and its levels stay. Returns whether it got there.
bool settle(const Context& context, ContourFront& front, const VoxelBox& vicinity, GreyLevels& levels,
            const ContourOptions& options, double progress) {
  constexpr int kMostRounds = 20000;
  constexpr int kMostRests = 8;
  const Geometry geometry = front.field().geometry();
  for (int round = 1, due = 1, rests = 0; round <= kMostRounds; ++round) {
    const bool moved = front.advance(forces_for(levels, options, geometry));
    if (round % 16 == 0) report_progress(context, "contour", progress);
    if (moved && round < due) continue;
    due = 2 * round;
    const GreyLevels now = measure_levels(context, front, vicinity, levels);
    const float shift = std::abs(now.inside - levels.inside) + std::abs(now.outside - levels.outside);
    if (shift > kContour.level_tolerance * std::abs(levels.contrast()) && (moved || ++rests <= kMostRests)) {
      levels = now;
      front.wake();
    } else if (!moved) {
      return true;
    }
  }
  return false;
}

/// The piece of the front's region that holds the seed. A retreat may have left others.
std::vector<Index3> seeded_piece(const Context& context, const ContourFront& front, const Index3& seed) {
  const Image region = between(context, front.field(), 0.5F);
  const Buffer<Index> listed = list_set_voxels(context, region);
  const std::vector<float> labels = gather(
      context, to_float(context, label_components(context, region, Connectivity::faces).labels), listed);
  const std::vector<Index> offsets = listed.to_vector(context);
  const Grid<const float> window = read_grid<float>(region);
  const Index3 begin = front.window().box.begin;
  const Index3 at = seed - begin;
  const float label =
      labels[std::ranges::lower_bound(offsets, window.offset(at.x, at.y, at.z)) - offsets.begin()];
  std::vector<Index3> voxels;
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    if (labels[i] == label) voxels.push_back(window.voxel(offsets[i]) + begin);
  }
  return voxels;
}

struct Outline {
  ContourRegion region;
  std::vector<Index3> voxels;
};

/// An outline that its tension pulls back onto the seed gets further tries, each with half as much.
Outline outline_from(const Context& context, const Image& host_image, const Index3& seed,
                     const ContourWindow& window, const RegionGuess& guess, ContourOptions options,
                     double progress) {
  constexpr int kTries = 4;
  const Index fewest_voxels = host_image.geometry().dimension() == 2 ? 12 : 60;
  const float edge_slope = kContour.edge_in_contrast * std::abs(guess.levels.contrast()) +
                           kContour.edge_in_noise * guess.levels.noise;
  for (int tries = 1;; ++tries, options.smoothness /= 2) {
    ContourFront front(context, host_image, window, seed,
                       options.method == ContourMethod::snake ? edge_slope : 0);
    GreyLevels levels = guess.levels;
    const bool settled = settle(context, front, guess.vicinity, levels, options, progress);
    std::vector<Index3> voxels = seeded_piece(context, front, seed);
    const Index count = std::ssize(voxels);
    if (count >= fewest_voxels || tries == kTries)
      return {{levels.inside, levels.outside, count, settled}, std::move(voxels)};
  }
}

/// Whether a region's contrast, averaged over its voxels, is more than a patch of noise would show.
bool has_contrast(const ContourRegion& region, float noise, int dimension) {
  const double resels = static_cast<double>(region.voxels) / std::pow(kContour.resel_voxels, dimension);
  const double contrast = std::abs(region.inside - region.outside) / noise;
  return contrast > kContour.min_faint_contrast && contrast * std::sqrt(resels) > kContour.min_faint_z;
}

std::string seed_and_value(const Context& context, const Image& host_image, const Vec3& seed) {
  const Index3 voxel = seed_voxel(seed, host_image.geometry());
  const Image value = to_host(context, to_float(context, crop(host_image, voxel, voxel + Index3{1, 1, 1})));
  return fmt::format("{} has the value {:.7g}", seed_name(seed, host_image.geometry()), *value.data<float>());
}

}  // namespace

Contour contour(const Context& context, const Image& image, const std::vector<Vec3>& seeds,
                const ContourOptions& options) {
  check_contour(image, seeds, options);
  const Geometry& geometry = image.geometry();
  std::vector<Index3> voxels(seeds.size());
  std::ranges::transform(seeds, voxels.begin(), [&](const Vec3& seed) { return seed_voxel(seed, geometry); });
  ContourOptions settings = options;
  settings.level = options.level.value_or(options.method == ContourMethod::snake ? 0.4 : 0.5);

  const Image host = to_host(context, image);
  Contour result{.mask = Image(geometry, PixelType::uint8), .level = *settings.level};
  const Grid<std::uint8_t> mask = write_grid<std::uint8_t>(result.mask);
  for (std::size_t i = 0; i < seeds.size(); ++i) {
    const SeedSurvey survey = survey_seed(context, host, voxels[i]);
    if (std::abs(survey.clear.levels.contrast()) <= 1e-5F * std::abs(survey.clear.levels.inside)) {
      throw Error(ErrorKind::input, seed_and_value(context, host, seeds[i]) +
                                        ", as have its surroundings; move it into a vessel");
    }
    const double progress = static_cast<double>(i) / static_cast<double>(seeds.size());
    const auto outline_of = [&](const RegionGuess& guess) {
      return outline_from(context, host, voxels[i], survey.window, guess, settings, progress);
    };
    Outline outline = outline_of(survey.faint.value_or(survey.clear));
    if (survey.faint && !has_contrast(outline.region, survey.faint->levels.noise, geometry.dimension()))
      outline = outline_of(survey.clear);
    const auto warn = [&](const std::string& problem) {
      result.warnings.push_back(seed_and_value(context, host, seeds[i]) + problem);
    };
    if (std::abs(outline.region.inside - outline.region.outside) <
        kContour.min_contrast_to_noise * survey.clear.levels.noise)
      warn(
          ", and its region hardly stands out from the noise; check the mask, or move it into a "
          "vessel");
    else if (!outline.region.settled)
      warn(worded(", and its contour was still moving; raise <level>"));
    result.regions.push_back(outline.region);
    for (const Index3& voxel : outline.voxels) {
      if (std::exchange(mask(voxel.x, voxel.y, voxel.z), 1) == 0) ++result.voxels;
    }
  }
  return result;
}

}  // namespace tubula
