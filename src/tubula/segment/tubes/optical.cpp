#include "tubula/segment/tubes/lumens.hpp"

#include <cmath>
#include <numbers>

#include "tubula/compute/overflow.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/filters/binary/bit_mask.hpp"
#include "tubula/filters/binary/count.hpp"

namespace tubula {
namespace {

/// How much the clearer half of the tubes change in brightness within a diameter, as a share of their
/// contrast. What the image's noise would give is taken away.
float flicker(const Context& context, const SectionImage& image, const TubePieces& pieces) {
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
                const Stain& stain) {
  constexpr float kMostFlicker = 0.085F;  // MR has 0.03 to 0.07, two-photon stacks 0.10 to 0.18.
  constexpr double kFairShare = 0.05;     // Of the stain's volume.
  // In times the noise: the contrast of a speckled vessel, and more than any that is not of a cleaned image.
  constexpr float kSpeckled = 12;
  constexpr float kCleaned = 5000;
  const Geometry& grid = stain.mask.geometry();
  const double stained = static_cast<double>(count_set(context, mask_to_host(context, stain.mask))) *
                         grid.spacing.x * grid.spacing.y * grid.spacing.z;
  if (stained == 0 || stain.contrast > kCleaned * image.noise) return false;
  double tubes = 0;
  for (const TubePiece& piece : pieces)
    tubes += std::numbers::pi * piece.section.radius * piece.section.radius * piece.length;
  if (tubes >= kFairShare * stained) return flicker(context, image, pieces) > kMostFlicker;
  // Without speckle, or in thick slices, what is stained and is no tube is a body.
  return stain.contrast < kSpeckled * image.noise && grid.coarsest_spacing() < 2 * grid.finest_spacing();
}

}  // namespace tubula
