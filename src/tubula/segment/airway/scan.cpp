#include "tubula/segment/airway/stages.hpp"

#include <algorithm>
#include <random>

#include "tubula/compute/dispatch.hpp"
#include "tubula/core/message.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/filters/binary/bit_mask.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/filters/loops_cpu.hpp"
#include "tubula/filters/smooth/gaussian.hpp"
#include "tubula/filters/values/scatter.hpp"
#include "tubula/segment/airway/grid.hpp"

namespace tubula::airway {
namespace {

constexpr struct AirwayNoiseParameters {
  float harmless_hu = 30;           ///< A noisier scan is smoothed,
  double sigma_mm = 0.24;           ///< by this times the root of the excess.
  float min_wall_contrast_hu = 45;  ///< Lung texture reaches this in a quiet scan,
  float min_wall_in_noise = 1.3F;   ///< and this many standard deviations in a noisy one.
} kNoise;

void check_is_ct(const Context& context, const Image& floats) {
  const Geometry& geometry = floats.geometry();
  if (geometry.dimension() == 2)
    throw input_error("<preset=airway> needs a 3D chest CT, and this is one slice; give the whole series");
  if (geometry.units != Units::mm || geometry.finest_spacing() < 0.05 || geometry.coarsest_spacing() > 20)
    throw input_error("<preset=airway> needs voxels of 0.05 to 20 mm; give their size with <spacing>");
  const float darkest = std::ranges::min(scattered_values(context, floats));
  if (darkest > kAir) {
    throw input_error(
        "<preset=airway> needs a CT in Hounsfield units, with air near -1000, but this image goes down only "
        "to about {:.0f}; export it with its rescale intercept applied",
        darkest);
  }
}

/// The standard deviation in soft tissue, from pairs of voxels 2 mm apart. Air would not do: it is often
/// clipped. Nor would padding with zeros, which shows as a row of them.
float tissue_noise(const Context& context, const Image& floats) {
  constexpr int kRows = 16384;
  constexpr int kRow = 5;
  const Geometry& geometry = floats.geometry();
  const Index apart = std::min<Index>(std::lround(std::ceil(2 / geometry.spacing.x)), geometry.size.x - 1);
  std::mt19937_64 random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): every run must draw the same voxels.
  std::vector<Index> offsets;
  for (int row = 0; row < kRows; ++row) {
    const auto first = static_cast<Index>(random() % geometry.voxel_count());
    for (int k = 0; k < kRow; ++k) offsets.push_back((first + k * apart) % geometry.voxel_count());
  }
  const std::vector<float> values = gather(context, floats, Buffer<Index>(context, offsets));
  std::vector<float> differences;
  for (auto row = values.begin(); row != values.end(); row += kRow) {
    if (std::abs(row[0] + row[1]) < 400 && std::count(row, row + kRow, 0.0F) < kRow)
      differences.push_back(std::abs(row[0] - row[1]));
  }
  return quantile(differences, 0.5) / 0.954F;
}

}  // namespace

void fill_outside_cpu(const Context& context, const std::uint8_t* within, float* values, Index count) {
  CpuLoops{context}.for_each("fill outside", count,
                             [=](Index at) { values[at] = within[at] != 0 ? values[at] : 0; });
}

PreparedScan prepare_scan(const Context& context, Image floats, const AirwayOptions& options) {
  check_is_ct(context, floats);
  float noise = tissue_noise(context, floats);
  const bool smooth = options.smooth.value_or(noise > kNoise.harmless_hu);
  if (smooth) {
    // Smoothing thins the walls as well, so it leaves some noise for the cuts to average out.
    const double sigma = kNoise.sigma_mm * std::sqrt(std::clamp(noise / kNoise.harmless_hu, 1.0F, 8.0F));
    floats = gaussian(context, floats, {sigma, sigma, sigma});
    noise = tissue_noise(context, floats);
  }
  if (!options.within.empty()) {
    const Image within = as_byte_mask(context, options.within);
    TUBULA_DISPATCH(fill_outside, context, within.data<std::uint8_t>(), floats.data<float>(),
                    floats.geometry().voxel_count());
  }
  return {floats, smooth,
          static_cast<float>(options.min_wall_contrast.value_or(
              std::max(kNoise.min_wall_contrast_hu, kNoise.min_wall_in_noise * noise)))};
}

}  // namespace tubula::airway
