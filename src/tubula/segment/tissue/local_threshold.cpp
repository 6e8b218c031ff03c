#include "tubula/segment/tissue/local_threshold.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "tubula/compute/dispatch.hpp"
#include "tubula/compute/grid.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/filters/loops_cpu.hpp"
#include "tubula/filters/regions/pieces.hpp"
#include "tubula/filters/smooth/gaussian.hpp"
#include "tubula/filters/values/scatter.hpp"
#include "tubula/filters/values/scatter_backend.hpp"
#include "tubula/filters/values/voxelwise.hpp"
#include "tubula/segment/tissue/local_threshold_backend.hpp"

namespace tubula {
namespace {

constexpr struct LocalThresholdParameters {
  Index cell_voxels = 4;             ///< The side of the cells that statistics are taken in.
  Index min_window_cells = 11;       ///< To each side. A wider vessel passes for background.
  float wall_share = 0.2F;           ///< Of the local maximum. Shadows of blood cells are this dim.
  float noise_deviations = 4.5F;     ///< A vessel stands out by this,
  float min_contrast_share = 0.08F;  ///< and by this share of the typical vessel's contrast.
  int min_piece_voxels = 150;        ///< Smaller pieces are specks.
  double black_quantile = 0.005;     ///< The detector's offset, robust to dead pixels.
  double thick_slice_ratio = 2.8;    ///< Times the finest spacing: such an axis is the optical one,
  float smooth_noise_ratio = 4;      ///< as is one whose noise is so many times less rough.
} kThreshold;

template <class Pass>
void run_pass_cpu(const Context& context, const Pass& pass) {
  CpuLoops{context}.for_each("", pass.count(), pass);
}

/// `reach` is in cells.
Image extremes(const Context& context, Image cells, const Index3& reach, float sign) {
  for (int axis = 0; axis < 3; ++axis) {
    if (reach[axis] == 0) continue;
    Image target = allocate_image(context, cells.geometry(), PixelType::float32);
    const SlidingExtreme pass{read_grid<float>(cells), axis, reach[axis], sign, target.data<float>()};
    TUBULA_DISPATCH(run_pass, context, pass);
    cells = target;
  }
  return cells;
}

/// What is left without the vessels, by a grey opening. Each depth has its own, since light fades with it.
Image background_of(const Context& context, const Image& cells, int depth) {
  const Geometry& geometry = cells.geometry();
  Index3 across{1, 1, 1};
  across[depth] = 0;
  const Vec3 cell = geometry.spacing * across.as<double>();
  const Index3 window =
      across * std::max(kThreshold.min_window_cells,
                        static_cast<Index>(breadth(geometry) / geometry.finest_spacing() / 12));
  const Image floor = extremes(context, gaussian(context, cells, cell * 0.7), window, -1);
  return gaussian(context, extremes(context, floor, window, 1), cell * 2.0);
}

/// The mean excess of the cells that stand clear of the noise, each weighted by its excess.
float typical_contrast(const Context& context, const Image& excess, const Image& noise) {
  const std::vector<float> excesses = scattered_values(context, excess);
  const std::vector<float> noises = scattered_values(context, noise);
  double sum = 0;
  double squares = 0;
  for (std::size_t i = 0; i < excesses.size(); ++i) {
    if (excesses[i] <= kThreshold.noise_deviations * noises[i]) continue;
    sum += excesses[i];
    squares += static_cast<double>(excesses[i]) * excesses[i];
  }
  return sum > 0 ? static_cast<float>(squares / sum) : 0;
}

}  // namespace

std::optional<int> optical_axis(const Context& context, const Image& floats) {
  const Geometry& geometry = floats.geometry();
  if (std::min({geometry.size.x, geometry.size.y, geometry.size.z}) < 3) return std::nullopt;
  const Grid<const float> grid = read_grid<float>(floats);
  const Index3 strides{1, grid.size.x, grid.size.x * grid.size.y};
  Vec3f roughness;
  for (int axis = 0; axis < 3; ++axis) {
    if (geometry.spacing[axis] == geometry.coarsest_spacing() &&
        geometry.spacing[axis] >= kThreshold.thick_slice_ratio * geometry.finest_spacing())
      return axis;
    std::vector<Index> offsets;
    for (Index probe = 0; probe < kScatteredProbes / 8; ++probe) {
      const Index centre =
          dot(scattered_voxel(grid.size - Index3{2, 2, 2}, probe) + Index3{1, 1, 1}, strides);
      for (const Index step : {-1, 0, 1}) offsets.push_back(centre + step * strides[axis]);
    }
    const std::vector<float> values = values_at(context, floats, offsets);
    std::vector<float> bends;
    for (std::size_t i = 0; i < values.size(); i += 3)
      bends.push_back(std::abs(values[i] - 2 * values[i + 1] + values[i + 2]));
    roughness[axis] = quantile(std::move(bends), 0.5);
  }
  for (int axis = 0; axis < 3; ++axis) {
    if (roughness[axis] > 0 &&
        kThreshold.smooth_noise_ratio * roughness[axis] < std::max({roughness.x, roughness.y, roughness.z}))
      return axis;
  }
  return std::nullopt;
}

Foreground threshold_locally(const Context& context, const Image& floats, int depth,
                             std::optional<double> low_contrast) {
  const Geometry& geometry = floats.geometry();
  Geometry coarse = geometry;
  Index3 cell;
  for (int axis = 0; axis < 3; ++axis) {
    cell[axis] = std::max<Index>(
        std::lround(kThreshold.cell_voxels * geometry.finest_spacing() / geometry.spacing[axis]), 1);
    coarse.size[axis] = divide_up(geometry.size[axis], cell[axis]);
  }
  coarse.spacing = geometry.spacing * cell.as<double>();
  const auto cells = [&] { return allocate_image(context, coarse, PixelType::float32); };
  Image mean = cells();
  Image spread = cells();
  Image peak = cells();
  const CellSurvey survey{read_grid<float>(floats), cell, write_grid<float>(mean), spread.data<float>(),
                          peak.data<float>()};
  TUBULA_DISPATCH(run_pass, context, survey);

  const Image background = background_of(context, mean, depth);
  const Image noise = background_of(context, spread, depth);
  const Image brightest = gaussian(context, extremes(context, peak, {1, 1, 1}, 1), coarse.spacing / 2.0);
  const float contrast = typical_contrast(context, add_scaled(context, peak, background, -1), noise);
  const auto least = static_cast<float>(low_contrast.value_or(kThreshold.min_contrast_share * contrast));
  // Tissue that glows is mottled in proportion, so a vessel must be twice as far above black.
  const float black = quantile(scattered_values(context, floats), kThreshold.black_quantile);
  const Image glow = scale(context, background, 1, -black);
  const Image margin =
      scale(context, maximum(context, scale(context, noise, kThreshold.noise_deviations, 0), glow), 1, least);
  const Image wall = scale(context, add_scaled(context, brightest, background, -1), kThreshold.wall_share, 0);
  const Image level = add_scaled(context, background, maximum(context, margin, wall), 1);

  Image mask = allocate_image(context, geometry, PixelType::uint8);
  const LevelTest test{.image = read_grid<float>(floats),
                       .level = Sampler(level),
                       .origin = ((geometry.spacing - coarse.spacing) / 2.0).as<float>(),
                       .spacing = geometry.spacing.as<float>(),
                       .lowest_level = black + least,
                       .mask = mask.data<std::uint8_t>()};
  TUBULA_DISPATCH(run_pass, context, test);
  return {keep_marked_pieces(context, mask, mask, kThreshold.min_piece_voxels), contrast, least};
}

}  // namespace tubula
