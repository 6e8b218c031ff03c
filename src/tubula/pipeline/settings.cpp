#include "tubula/pipeline/presets.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tubula/core/message.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/smooth/gaussian.hpp"
#include "tubula/nn/unet.hpp"
#include "tubula/pipeline/anatomy/retina.hpp"
#include "tubula/pipeline/prepare/region.hpp"
#include "tubula/pipeline/prepare/scan.hpp"

namespace tubula {
namespace {

void check_range(const Message& low_name, std::optional<double> low, const Message& high_name,
                 std::optional<double> high, double least) {
  for (const auto& [name, value] : {std::pair(low_name, low), std::pair(high_name, high)}) {
    if (value && !(std::isfinite(*value) && *value >= least)) {
      throw usage_error("{} cannot be {}; leave it out to take it from the image", name, *value);
    }
  }
  if (low && high && *low > *high) {
    throw usage_error("{} {} is above {} {}; swap them", low_name, *low, high_name, *high);
  }
}

}  // namespace

void check_masks(const AnalyzeOptions& options, bool has_within, bool has_mask) {
  const bool has_model = !options.model.empty();
  if (!has_mask && !has_within && !options.labelling.labels.empty())
    throw usage_error("<label> picks from the mask of <mask> or <within>; give one of them");
  if (!has_mask && !has_model) {
    if (options.labelling.names.empty()) return;
    throw usage_error("<names> is for the labels of <mask> or <model>; give both");
  }
  const bool takes_scale = !has_mask && options.model.network().scale.kind != nn::Scale::Kind::spacing;
  for (const auto& [option, given] :
       {std::pair(worded("<within>"), has_within && has_mask),
        std::pair(worded("<model>"), has_model && has_mask),
        std::pair(worded("<preset=liver>"), options.preset == Preset::liver),
        std::pair(worded("<preset=lung>"), options.preset == Preset::lung),
        std::pair(worded("<preset=airway>"), options.preset == Preset::airway && has_model),
        std::pair(worded("<denoise=true>"), options.denoise.value_or(false)),
        std::pair(worded("<sigmas>"), !options.sigmas.empty() && !takes_scale),
        std::pair(worded("<low_contrast>"), options.low_contrast.has_value()),
        std::pair(worded("<high_contrast>"), options.high_contrast.has_value()),
        std::pair(worded("<floor>"), options.floor.has_value()),
        std::pair(worded("<ceiling>"), options.ceiling.has_value())}) {
    if (!given) continue;
    throw usage_error("{} is for seeking vessels, but {} gives them already; leave one out", option,
                      spell_options(has_mask ? "<mask>" : "<model>"));
  }
}

void check(const AnalyzeOptions& options) {
  check_sigmas(options.sigmas);
  check_range(worded("<low_contrast>"), options.low_contrast, worded("<high_contrast>"),
              options.high_contrast, 0);
  check_range(worded("<floor>"), options.floor, worded("<ceiling>"), options.ceiling, -HUGE_VAL);
  if (options.dark && (options.floor || options.ceiling)) {
    throw usage_error("<floor> and <ceiling> are for bright vessels; leave them out with <dark=true>");
  }
}

void check(const AnalyzeOptions& options, const Image& image) {
  check(options);
  if (image.empty()) throw Error(ErrorKind::usage, "the image has no pixels; read or allocate one first");
  const Geometry& geometry = image.geometry();
  check_spacing(geometry);
  check_within(options.within, geometry);
  check_seeds(options.seeds, geometry);
  if (options.disc) check_disc(*options.disc, geometry);
  const double extent = norm(geometry.size.as<double>() * geometry.spacing);
  if (!options.sigmas.empty() && std::ranges::max(options.sigmas) > extent) {
    throw usage_error(
        "<sigmas> holds {}, which is more than the image's diagonal of {:.4g} {}; give smaller scales",
        std::ranges::max(options.sigmas), extent, name(geometry.units));
  }
}

void record(const VesselLimits& limits, float zero, AnalyzeOptions& settings) {
  settings.low_contrast = limits.low_contrast;
  settings.high_contrast = limits.high_contrast;
  if (std::isfinite(limits.floor)) settings.floor = limits.floor + zero;
  if (std::isfinite(limits.ceiling)) settings.ceiling = limits.ceiling + zero;
}

}  // namespace tubula
