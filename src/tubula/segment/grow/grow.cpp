#include "tubula/segment/grow.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "tubula/core/message.hpp"
#include "tubula/segment/grow/flood.hpp"
#include "tubula/segment/grow/seeds.hpp"
#include "tubula/segment/grow/stages.hpp"

namespace tubula {
namespace {

constexpr double kClassicK = 0.05;

float within_floats(double value) {
  return static_cast<float>(std::clamp<double>(value, -FLT_MAX, FLT_MAX));
}

Admission admission_of(const GrowOptions& options) {
  if (options.rule == GrowRule::classic)
    return {.test = Admission::Test::gradient, .k = options.k.value_or(kClassicK)};
  const auto [low, high] = *options.band;
  return {.test = Admission::Test::band, .low = within_floats(low), .high = within_floats(high)};
}

std::string complaint(const std::string& name, const FloodSeed& seed, const Admission& admission,
                      float steepest) {
  const std::string start = fmt::format("{} has the value {:.7g}", name, seed.value);
  if (admission.test == Admission::Test::band)
    return worded("{}, outside the band {:.7g} to {:.7g}; move it, or widen <band>", start, admission.low,
                  admission.high);
  if (steepest == 0)
    return start + ", as has the whole image, so no gradient is below the limit; check the image";
  return worded(
      "{} and a gradient of {:.4g}, which is not below the limit of {:.4g}; move it off the edge, or raise "
      "<k> above {:.3g}",
      start, std::sqrt(seed.measure), admission.k * std::sqrt(steepest), std::sqrt(seed.measure / steepest));
}

Growth grow_by_fixed_test(const Context& context, const Image& image, const GrowOptions& options,
                          const std::vector<Index3>& seeds) {
  const Admission admission = admission_of(options);
  Growth region{.mask = allocate_image(context, image.geometry(), PixelType::uint8, 1, Fill::zeros)};
  const Flood grown = flood(context, image, admission, seeds, &region.mask);
  region.voxels = grown.tally.voxels;
  if (options.rule == GrowRule::classic) region.k = admission.k;
  for (const FloodSeed& seed : grown.failed_seeds) {
    const Vec3& given = options.seeds[std::ranges::find(seeds, seed.voxel) - seeds.begin()];
    region.warnings.push_back(
        complaint(seed_name(given, image.geometry()), seed, admission, grown.tally.steepest));
  }
  return region;
}

}  // namespace

void check(const GrowOptions& options) {
  const auto refuse = [](const Message& message) { throw Error(ErrorKind::usage, message); };
  if (options.rule == GrowRule::band) {
    if (options.k) refuse(worded("<k> does not apply to <rule=band>; leave it out"));
    if (!options.band) refuse(worded("<rule=band> needs a range of values; give its ends with <band>"));
    const auto [low, high] = *options.band;
    if (!(low <= high))
      refuse(worded("<band> runs from {} down to {}; give the lower value first", low, high));
    return;
  }
  if (options.band) refuse(worded("<band> applies only to <rule=band>; give that rule, or leave <band> out"));
  if (!options.k) return;
  if (!(*options.k > 0 && std::isfinite(*options.k)))
    refuse(worded("<k> cannot be {}; give a number above 0", *options.k));
  if (options.rule == GrowRule::adaptive && *options.k >= 1)
    refuse(worded("<k> cannot be {} under the adaptive rule; give a number between 0 and 1", *options.k));
}

Growth grow(const Context& context, const Image& image, const GrowOptions& options) {
  check(options);
  if (image.empty()) throw usage_error("the image has no voxels; read or allocate one first");
  if (options.seeds.empty()) throw usage_error("growth needs a seed; give at least one");
  std::vector<Index3> seeds;
  seeds.reserve(options.seeds.size());
  for (const Vec3& seed : options.seeds) seeds.push_back(seed_voxel(seed, image.geometry()));
  Growth region = options.rule == GrowRule::adaptive
                      ? grow_adaptively(context, image, options.seeds, options.k.value_or(kAdaptiveK))
                      : grow_by_fixed_test(context, image, options, seeds);
  if (region.voxels == 0) throw Error(ErrorKind::input, region.warnings.at(0));
  return region;
}

}  // namespace tubula
