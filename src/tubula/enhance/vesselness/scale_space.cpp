#include "tubula/enhance/vesselness/scale_space.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tubula/compute/dispatch.hpp"
#include "tubula/core/message.hpp"
#include "tubula/filters/values/convert.hpp"

namespace tubula {
namespace {

constexpr double kJermanTau = 0.75;
// One kernel ends at four sigmas, but a chain of them reaches further. What lies past five adds less to a
// Hessian than rounding does.
constexpr double kHaloInSigmas = 5;

/// Bounds the float error of a Hessian as a fraction of the smoothed values, with a margin of about four.
double rounding_error(const Vec3& sigma_in_voxels) {
  const double gain = dot(sigma_in_voxels, sigma_in_voxels);
  return 6e-7 * gain * std::sqrt(1 + std::sqrt(gain));
}

/// The smoothing that takes an image from one scale to the next. There is none if it must start afresh.
// Going on from the last scale takes a narrower kernel than starting afresh. Two sampled Gaussians make a
// third only if their aliasing, exp(-2 pi^2 / (1/a + 1/b)) for variances a and b in voxels, is slight: here
// under 0.001.
std::optional<double> onward_step(const Geometry& geometry, double from, double to) {
  if (from == 0 || to < from) return std::nullopt;
  const double coarsest = geometry.coarsest_spacing();
  const double done = from * from;
  const bool slight = 1 / (1 / done + 1 / (to * to - done)) >= 0.35 * coarsest * coarsest;
  return slight ? std::optional(to * std::sqrt(1 - (from / to) * (from / to))) : std::nullopt;
}

}  // namespace

void check_options(const VesselnessOptions& options) {
  check_sigmas(options.sigmas);
  if (!options.gamma) return;
  if (!std::isfinite(*options.gamma) || *options.gamma <= 0) {
    throw usage_error("<gamma> is {}; give a positive number, or leave it out to take it from the image",
                      *options.gamma);
  }
  if (options.method != VesselnessMethod::frangi)
    throw usage_error("<gamma> belongs to Frangi's method; leave it out, or use <method=frangi>");
}

double ScalePeak::significant() const {
  return std::isfinite(height) && height > error ? height : 0;
}

ScaleSpace::ScaleSpace(const Context& context, const Image& image, const VesselnessOptions& options)
    : context_(context), method_(options.method) {
  const bool plain_floats = image.type() == PixelType::float32 && image.channels() == 1;
  floats_ = plain_floats ? to_device(context, image) : to_float(context, image);
  // A GPU has this to do while the host waits for the magnitude.
  if (!options.sigmas.empty()) smooth_to(options.sigmas.front());
  magnitude_ = TUBULA_DISPATCH(largest_magnitude, context, read_grid<float>(floats_));
  if (!std::isfinite(magnitude_)) {
    sigma_ = 0;
    floats_ = to_float(context, floats_);
    magnitude_ = TUBULA_DISPATCH(largest_magnitude, context, read_grid<float>(floats_));
  }
  unit_ = std::exp2(std::clamp(std::logb(magnitude_), -100.0, 100.0));
  gain_ = (options.dark ? -1 : 1) / unit_;
}

void ScaleSpace::smooth_to(double sigma) {
  if (sigma == sigma_) return;
  const std::optional<double> onward = onward_step(floats_.geometry(), std::exchange(sigma_, sigma), sigma);
  const double step = onward.value_or(sigma);
  smoothed_ = smoother_(context_, onward ? smoothed_ : floats_, {step, step, step});
}

ScaleView ScaleSpace::view(double sigma) {
  smooth_to(sigma);
  const Geometry& geometry = floats_.geometry();
  Vec3 voxels = Vec3{sigma, sigma, sigma} / geometry.spacing;
  for (int axis = 0; axis < 3; ++axis) {
    if (geometry.size[axis] < 3) voxels[axis] = 0;
  }
  return {.smoothed = read_grid<float>(smoothed_),
          .method = method_,
          .sigma = static_cast<float>(sigma),
          .per_axis = voxels.as<float>(),
          .gain = static_cast<float>(gain_),
          .rounding = static_cast<float>(rounding_error(voxels) / unit_)};
}

double ScaleSpace::peak(const ScaleView& view) const {
  return peak_within(view, {{}, view.smoothed.size}).significant() / unit_;
}

ScalePeak ScaleSpace::peak_within(const ScaleView& view, const VoxelBox& box) const {
  return {std::sqrt(TUBULA_DISPATCH(largest_strength, context_, view, box)) * unit_,
          view.rounding * magnitude_ * unit_};
}

TileNeeds scale_space_needs(const Context& context, const Geometry& geometry, double sigma) {
  const Vec3 voxels = Vec3{sigma, sigma, sigma} / geometry.spacing;
  // The image as finite floats, and the smoother's two volumes.
  TileNeeds needs{.working_bytes = 3 * sizeof(float)};
  for (int axis = 0; axis < 3; ++axis) {
    const double reach = std::min(kHaloInSigmas * voxels[axis], static_cast<double>(geometry.size[axis]));
    needs.halo[axis] = static_cast<Index>(std::ceil(reach)) + 1;
  }
  needs.scratch_bytes = [context, voxels](const Index3& size) {
    return smoothing_scratch(context, size, voxels);
  };
  return needs;
}

Index3 exact_halo(const Geometry& geometry, const std::vector<double>& sigmas) {
  Index3 halo;
  for (int axis = 0; axis < 3; ++axis) {
    Index reach = 0;
    double last = 0;
    for (const double sigma : sigmas) {
      const std::optional<double> onward = onward_step(geometry, std::exchange(last, sigma), sigma);
      const double voxels =
          std::min(onward.value_or(sigma) / geometry.spacing[axis], static_cast<double>(geometry.size[axis]));
      reach = (onward ? reach : 0) + smoothing_radius(voxels);
      halo[axis] = std::max(halo[axis], reach + 1);
    }
  }
  return halo;
}

std::vector<ScalePeak> peaks_in_core(ScaleSpace& space, const Tile& tile, const std::vector<double>& sigmas,
                                     const ProgressSpan& span) {
  std::vector<ScalePeak> peaks;
  for (const double sigma : sigmas) {
    peaks.push_back(space.peak_within(space.view(sigma), tile.core));
    tile.report(span.at(static_cast<double>(peaks.size()) / static_cast<double>(sigmas.size())));
  }
  return peaks;
}

std::vector<ScalePeak> peaks_over_tiles(const Tiling& tiling, const Image& image,
                                        const VesselnessOptions& options, const std::vector<double>& sigmas,
                                        const ProgressSpan& span) {
  const auto measure = [&](const Tile& tile) {
    ScaleSpace space(tile.context, tile.inputs[0], options);
    return peaks_in_core(space, tile, sigmas, {});
  };
  std::vector<ScalePeak> peaks(sigmas.size());
  for (const std::vector<ScalePeak>& tile : tiling.collect({image}, measure, span)) {
    std::ranges::transform(peaks, tile, peaks.begin(), [](const ScalePeak& a, const ScalePeak& b) {
      return ScalePeak{std::max(a.height, b.height), std::max(a.error, b.error)};
    });
  }
  return peaks;
}

std::optional<double> automatic_gamma(const std::vector<ScalePeak>& peaks) {
  double largest = 0;
  for (const ScalePeak& peak : peaks) largest = std::max(largest, peak.significant());
  return largest > 0 ? std::optional(largest / 2) : std::nullopt;
}

double jerman_contrast(const ScaleSpace& space, const ScalePeak& peak) {
  return std::min(kJermanTau * peak.significant() / space.unit(), 1e30);
}

double contrast_of(const ScaleSpace& space, const ScaleView& view, double gamma) {
  if (view.method == VesselnessMethod::frangi) return std::min(std::pow(space.unit() / gamma, 2), 1e30);
  return view.method == VesselnessMethod::jerman ? kJermanTau * space.peak(view) : space.unit();
}

}  // namespace tubula
