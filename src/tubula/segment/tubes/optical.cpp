#include "tubula/segment/tubes/limits.hpp"

#include <cmath>
#include <numbers>

#include "tubula/compute/overflow.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/filters/binary/bit_mask.hpp"
#include "tubula/filters/binary/voxel_list.hpp"

namespace tubula {
namespace {

constexpr struct OpticalStackParameters {
  float max_axial_variation = 0.085F;      ///< MR has 0.03 to 0.07, two-photon stacks 0.10 to 0.18.
  double min_tube_share = 0.05;            ///< Of the foreground's volume. OCT angiography has less.
  float speckle_contrast_to_noise = 12;    ///< A speckled vessel stays below this.
  float cleaned_contrast_to_noise = 5000;  ///< Only an image with a cleared background exceeds this.
} kOptical;

/// How much the clearer half of the tubes change in brightness within a diameter, as a share of their
/// contrast. What the image's noise would give is taken away.
float axial_variation(const Context& context, const SectionImage& image, const TubePieces& pieces) {
  std::vector<float> contrasts;
  std::vector<Vec3f> places;
  for (const TubePiece& piece : pieces) {
    contrasts.push_back(piece.section.contrast());
    for (const float side : {-1.0F, 0.0F, 1.0F})
      places.push_back(piece.section.centre + piece.axis * (side * piece.section.radius));
  }
  const std::vector<float> values = sample_values(context, image, places);
  const float median = quantile(contrasts, 0.5);
  std::vector<float> bends;
  for (std::size_t i = 0; i < contrasts.size(); ++i) {
    if (contrasts[i] < median) continue;
    const float bend = std::abs(values[3 * i] - 2 * values[3 * i + 1] + values[3 * i + 2]);
    bends.push_back((bend - image.noise) / contrasts[i]);
  }
  return quantile(std::move(bends), 0.5);
}

}  // namespace

bool is_optical(const Context& context, const SectionImage& image, const TubePieces& pieces,
                const Foreground& foreground) {
  const Geometry& grid = foreground.mask.geometry();
  const double volume = static_cast<double>(count_set(context, mask_to_host(context, foreground.mask))) *
                        grid.spacing.x * grid.spacing.y * grid.spacing.z;
  if (volume == 0 || foreground.contrast > kOptical.cleaned_contrast_to_noise * image.noise) return false;
  double tubes = 0;
  for (const TubePiece& piece : pieces)
    tubes += std::numbers::pi * piece.section.radius * piece.section.radius * piece.length;
  if (tubes >= kOptical.min_tube_share * volume)
    return axial_variation(context, image, pieces) > kOptical.max_axial_variation;
  // Without speckle, or in thick slices, what is bright and is no tube is a body.
  return foreground.contrast < kOptical.speckle_contrast_to_noise * image.noise &&
         grid.coarsest_spacing() < 2 * grid.finest_spacing();
}

}  // namespace tubula
