#include "tubula/pipeline/settings.hpp"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "tubula/core/error.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/scales.hpp"
#include "tubula/pipeline/selection.hpp"
#include "tubula/segment/ridge_points.hpp"

namespace tubula {
namespace {

void check_range(const char* low_name, std::optional<double> low, const char* high_name,
                 std::optional<double> high, double least) {
  for (const auto& [name, value] : {std::pair(low_name, low), std::pair(high_name, high)}) {
    if (value && !(std::isfinite(*value) && *value >= least)) {
      throw Error(ErrorKind::usage,
                  fmt::format("{} cannot be {}; leave it out to take it from the image", name, *value));
    }
  }
  if (low && high && *low > *high) {
    throw Error(ErrorKind::usage,
                fmt::format("{} {} is above {} {}; swap them", low_name, *low, high_name, *high));
  }
}

}  // namespace

void check(const AnalyzeOptions& options) {
  check_sigmas(options.sigmas);
  check_range("--low-contrast", options.low_contrast, "--high-contrast", options.high_contrast, 0);
  check_range("--floor", options.floor, "--ceiling", options.ceiling, -HUGE_VAL);
  if (options.dark && (options.floor || options.ceiling)) {
    throw Error(ErrorKind::usage, "--floor and --ceiling are for bright vessels; leave them out with --dark");
  }
}

AnalyzeOptions checked(const AnalyzeOptions& options, const Geometry& geometry) {
  check(options);
  check_within(options.within, geometry);
  check_seeds(options.seeds, geometry);
  AnalyzeOptions settings = options;
  settings.sigmas = options.sigmas.empty() ? ridge_sigmas(geometry) : ascending(options.sigmas);
  const double extent = norm(geometry.size.as<double>() * geometry.spacing);
  if (!options.sigmas.empty() && settings.sigmas.back() > extent) {
    throw Error(
        ErrorKind::usage,
        fmt::format(
            "--sigmas holds {}, which is more than the image's diagonal of {:.4g} {}; give smaller scales",
            settings.sigmas.back(), extent, name(geometry.units)));
  }
  return settings;
}

void record(const VesselLimits& limits, AnalyzeOptions& settings) {
  settings.low_contrast = limits.low_contrast;
  settings.high_contrast = limits.high_contrast;
  if (std::isfinite(limits.floor)) settings.floor = limits.floor;
  if (std::isfinite(limits.ceiling)) settings.ceiling = limits.ceiling;
}

}  // namespace tubula
