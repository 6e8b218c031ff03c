#include "tubula/segment/tissue/organ.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "tubula/core/statistics.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/filters/smooth/gaussian.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/filters/values/voxelwise.hpp"

namespace tubula {

constexpr struct ParenchymaParameters {
  double smoothing_voxels = 1.3;  ///< Quiets the noise enough to tell tissue from vessels.
  double bias_scale_mm = 7;       ///< Wider than most vessels, and narrower than a lobe.
  float min_weight = 0.02F;       ///< Where less of the neighbourhood is tissue, the level stays.
  float floor_deviations = 2.5F;  ///< Darker lesions are raised to this.
} kParenchyma;

Organ::Organ(const Context& context, const Image& mask)
    : context_(context), inside_(to_float(context, mask)) {
  constexpr std::size_t kMostSamples = 50000;
  const std::vector<Index> voxels = list_set_voxels(context, mask).to_vector(context);
  std::vector<Index> samples;
  for (std::size_t i = 0; i < voxels.size(); i += voxels.size() / kMostSamples | 1)
    samples.push_back(voxels[i]);
  samples_ = Buffer<Index>(context, samples);
}

Spread Organ::spread_of(const Image& floats) const {
  constexpr float kMedianOfNormal = 0.6745F;
  std::vector<float> values = gather(context_, floats, samples_);
  const float centre = quantile(values, 0.5);
  for (float& value : values) value = std::abs(value - centre);
  return {centre, quantile(values, 0.5) / kMedianOfNormal};
}

float Organ::quantile_of(const Image& floats, double fraction) const {
  return quantile(gather(context_, floats, samples_), fraction);
}

Organ::Flat Organ::flatten(const Image& floats) const {
  const double smoothing = kParenchyma.smoothing_voxels * floats.geometry().finest_spacing();
  const auto smooth = [&](const Image& image, double sigma) {
    return gaussian(context_, image, {sigma, sigma, sigma});
  };
  const float tissue = quantile_of(floats, 0.5);
  Image excess = multiply(context_, add_scaled(context_, floats, inside_, -tissue), inside_);
  Image smoothed = smooth(excess, smoothing);
  const double reach = std::max(kParenchyma.bias_scale_mm, 5 * smoothing);
  // Each round takes away the local mean of what looks like tissue, and so can judge that more finely.
  for (const float widths : {2.5F, 2.0F}) {
    const auto [centre, width] = spread_of(smoothed);
    const Image weights = multiply(
        context_, between(context_, smoothed, centre - widths * width, centre + widths * width), inside_);
    // Amid a wide vessel or lesion, where no tissue is near, the guard leaves the level as it was.
    const Image drift = multiply(context_,
                                 divide(context_, smooth(multiply(context_, smoothed, weights), reach),
                                        smooth(weights, reach), kParenchyma.min_weight),
                                 inside_);
    smoothed = add_scaled(context_, smoothed, drift, -1);
    excess = add_scaled(context_, excess, drift, -1);
  }
  // Tissue between two dark lesions, or beside fat that the mask takes in, must not look like a ridge.
  return {clamp_values(context_, excess, -kParenchyma.floor_deviations * spread_of(excess).width, INFINITY),
          tissue};
}

}  // namespace tubula
