// python/tubula/train/_model.py does the same for training.

#include <algorithm>
#include <cmath>

#include "tubula/core/statistics.hpp"
#include "tubula/filters/loops_cpu.hpp"
#include "tubula/filters/resample/rescale.hpp"
#include "tubula/filters/smooth/gaussian.hpp"
#include "tubula/nn/backend.hpp"

namespace tubula::nn {
namespace {

constexpr struct {
  double sigma = 12;         // Pixels. Wider than most vessels, and narrower than changes of light.
  float dark_share = 0.05F;  // Of a bright background. Added to it, so that noise in the dark stays small.
  float least_contrast = 0.004F;  // One step of eight bits, so that an even picture is not blown up.
} kLocalContrast;

constexpr struct {
  double quantile = 0.9998;
  double lower_quantile = 0.998;
  float most_excess = 2;  // Over that quantile. More is hot pixels.
  float height = 8;       // Twice the saturation, so that faint vessels get most of the range.
} kPeak;

std::vector<float> samples_of(const Context& context, const std::vector<Image>& planes, Index count) {
  Sampling sampling{.voxels = planes[0].geometry().voxel_count(), .count = count};
  std::ranges::transform(planes, sampling.planes.begin(),
                         [](const Image& plane) { return plane.data<float>(); });
  const Buffer<float> samples(context, count * std::ssize(planes));
  TUBULA_RUN_LOOPS(take_samples, CpuLoops{context}, sampling, samples);
  return samples.to_vector(context);
}

/// Blurred on a coarser grid. The two resamplings add the variance of a quarter of its pixel's area.
Image background_of(const Context& context, const Image& colour) {
  constexpr double kStep = 4;
  const Geometry& geometry = colour.geometry();
  const Geometry coarse = grid_over(geometry, {{}, geometry.size}, geometry.spacing * Vec3{kStep, kStep, 1});
  const double sigma = std::sqrt(kLocalContrast.sigma * kLocalContrast.sigma - kStep * kStep / 4);
  const Image small =
      gaussian(context, rescale_floats(context, colour, coarse), geometry.spacing * Vec3{sigma, sigma, 0});
  return rescale_floats(context, small, geometry);
}

InputRule standard_scores(const std::vector<float>& samples) {
  const auto count = static_cast<double>(samples.size());
  const double mean = std::accumulate(samples.begin(), samples.end(), 0.0) / count;
  double squares = 0;
  for (const float sample : samples) squares += (sample - mean) * (sample - mean);
  return {static_cast<float>(mean), squares > 0 ? static_cast<float>(std::sqrt(count / squares)) : 0};
}

/// From the median to the strongest vessels. A deviation would also depend on how many there are.
InputRule peak_scores(std::vector<float> samples) {
  // The lowest value fills what is masked or padded.
  const float lowest = std::ranges::min(samples);
  std::erase(samples, lowest);
  if (samples.empty()) return {lowest, 0};
  const float median = quantile(samples, 0.5);
  for (float& sample : samples) sample = std::abs(sample - median);
  const float peak = std::min(quantile(samples, kPeak.quantile),
                              kPeak.most_excess * quantile(samples, kPeak.lower_quantile));
  return {median, kPeak.height / (peak > 0 ? peak : median - lowest)};
}

}  // namespace

Inputs prepare_inputs(const Context& context, const Normalisation& normalisation,
                      const std::vector<Image>& colours) {
  Inputs inputs{colours, static_cast<int>(colours.size()), {normalisation.centre, 1 / normalisation.spread}};
  if (normalisation.kind == Normalisation::Kind::fixed) return inputs;
  if (normalisation.kind != Normalisation::Kind::local) {
    inputs.rule = normalisation.kind == Normalisation::Kind::peak
                      ? peak_scores(samples_of(context, colours, 1 << 16))
                      : standard_scores(samples_of(context, colours, 1 << 12));
    return inputs;
  }
  for (const Image& colour : colours) inputs.planes.push_back(background_of(context, colour));
  // The green colour, and then the backgrounds.
  constexpr Index kSamples = 1 << 11;
  const int green = inputs.colours / 2;
  std::vector<Image> sampled(inputs.planes.begin() + inputs.colours - 1, inputs.planes.end());
  sampled[0] = colours[green];
  std::vector<float> contrasts = samples_of(context, sampled, kSamples);
  const std::vector<float> levels(contrasts.begin() + kSamples, contrasts.end());
  contrasts.resize(kSamples);
  const float dark = kLocalContrast.dark_share * std::max(quantile(levels, 0.9), 0.0F) + 1e-20F;
  for (Index i = 0; i < kSamples; ++i) {
    const float level = std::max(levels[green * kSamples + i], 0.0F);
    contrasts[i] = std::abs(contrasts[i] - level) / (level + dark);
  }
  inputs.rule = {0, 1 / (3 * std::hypot(quantile(std::move(contrasts), 0.7), kLocalContrast.least_contrast)),
                 dark};
  return inputs;
}

}  // namespace tubula::nn
