#include "tubula/enhance/vesselness.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "tubula/compute/dispatch.hpp"
#include "tubula/compute/memory.hpp"
#include "tubula/core/error.hpp"
#include "tubula/enhance/vesselness_backend.hpp"
#include "tubula/filters/convert.hpp"
#include "tubula/filters/gaussian.hpp"

namespace tubula {
namespace {

constexpr double kJermanTau = 0.75;

/// Bounds the float error of a Hessian as a fraction of the smoothed values, with a margin of about four.
double rounding_error(const Vec3& sigma_in_voxels) {
  const double gain = dot(sigma_in_voxels, sigma_in_voxels);
  return 6e-7 * gain * std::sqrt(1 + std::sqrt(gain));
}

void check_options(const VesselnessOptions& options) {
  for (const double sigma : options.sigmas) {
    if (!std::isfinite(sigma) || sigma <= 0)
      throw Error(ErrorKind::usage,
                  fmt::format("--sigmas holds {}; give positive widths, such as 0.5,1,2", sigma));
  }
  if (!options.gamma) return;
  if (!std::isfinite(*options.gamma) || *options.gamma <= 0) {
    throw Error(
        ErrorKind::usage,
        fmt::format("--gamma is {}; give a positive number, or leave it out to take it from the image",
                    *options.gamma));
  }
  if (options.method != VesselnessMethod::frangi)
    throw Error(ErrorKind::usage, "--gamma belongs to Frangi's method; leave it out, or use --method frangi");
}

/// From one voxel up to the aorta's width, as far as the grid suits that, in steps of at most sqrt(2).
std::vector<double> default_sigmas(const Geometry& geometry) {
  constexpr double kAortaSigma = 8;
  const double smallest = geometry.finest_spacing();
  const Vec3 extent = geometry.size.as<double>() * geometry.spacing;
  const double longest = std::max({extent.x, extent.y, geometry.dimension() == 3 ? extent.z : 0});
  const double largest = std::min(std::clamp(kAortaSigma, 4 * smallest, 24 * smallest), longest / 8);
  const int steps = static_cast<int>(std::ceil(2 * std::log2(largest / smallest) - 1e-6));
  std::vector<double> sigmas{smallest};
  for (int step = 1; step <= steps; ++step)
    sigmas.push_back(smallest * std::pow(largest / smallest, static_cast<double>(step) / steps));
  return sigmas;
}

std::vector<double> ascending(std::vector<double> values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

/// The smoothed versions of an image, one at a time.
class ScaleSpace {
 public:
  ScaleSpace(const Context& context, const Image& image, const VesselnessOptions& options)
      : context_(context), method_(options.method) {
    const bool plain_floats = image.type() == PixelType::float32 && image.channels() == 1;
    floats_ = plain_floats ? to_device(context, image) : to_float(context, image);
    magnitude_ = TUBULA_DISPATCH(largest_magnitude, context, read_grid<float>(floats_));
    if (!std::isfinite(magnitude_)) {
      floats_ = to_float(context, floats_);
      magnitude_ = TUBULA_DISPATCH(largest_magnitude, context, read_grid<float>(floats_));
    }
    unit_ = std::exp2(std::clamp(std::logb(magnitude_), -100.0, 100.0));
    gain_ = (options.dark ? -1 : 1) / unit_;
  }

  /// The grey value that a view's Hessian counts as 1.
  double unit() const { return unit_; }

  /// Valid until the next call. Ascending sigmas are the fastest.
  ScaleView view(double sigma) {
    const Geometry& geometry = floats_.geometry();
    if (sigma != sigma_) {
      const bool onward = can_continue_to(sigma);
      const double step = onward ? sigma * std::sqrt(1 - (sigma_ / sigma) * (sigma_ / sigma)) : sigma;
      smoothed_ = smoother_(context_, onward ? smoothed_ : floats_, {step, step, step});
      sigma_ = sigma;
    }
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

  /// The root of a view's largest strength, in units. It is 0 where rounding error alone could account for
  /// it.
  double peak(const ScaleView& view) const {
    const double peak = std::sqrt(TUBULA_DISPATCH(largest_strength, context_, view));
    return std::isfinite(peak) && peak > view.rounding * magnitude_ ? peak : 0;
  }

 private:
  // Going on from the last scale takes a narrower kernel than starting afresh. Two sampled Gaussians make a
  // third only if their aliasing, exp(-2 pi^2 / (1/a + 1/b)) for variances a and b in voxels, is slight: here
  // under 0.001.
  bool can_continue_to(double sigma) const {
    if (sigma_ == 0 || sigma < sigma_) return false;
    const double coarsest = floats_.geometry().coarsest_spacing();
    const double done = sigma_ * sigma_;
    return 1 / (1 / done + 1 / (sigma * sigma - done)) >= 0.35 * coarsest * coarsest;
  }

  const Context& context_;
  VesselnessMethod method_;
  Image floats_;
  double magnitude_ = 0;
  double unit_ = 1;
  double gain_ = 1;
  Smoother smoother_{Border::slope};
  Image smoothed_;
  double sigma_ = 0;
};

std::optional<double> automatic_gamma(ScaleSpace& space, const std::vector<double>& sigmas) {
  double largest = 0;
  for (const double sigma : sigmas) largest = std::max(largest, space.peak(space.view(sigma)));
  return largest > 0 ? std::optional(largest * space.unit() / 2) : std::nullopt;
}

/// See `ScaleView::contrast`. It is 0 if the scale holds nothing to respond to.
double contrast_of(const ScaleSpace& space, const ScaleView& view, double gamma) {
  if (view.method == VesselnessMethod::frangi) return std::min(std::pow(space.unit() / gamma, 2), 1e30);
  return view.method == VesselnessMethod::jerman ? kJermanTau * space.peak(view) : space.unit();
}

}  // namespace

Vesselness vesselness(const Context& context, const Image& image, const VesselnessOptions& options) {
  check_options(options);
  ScaleSpace space(context, image, options);
  const Geometry& geometry = image.geometry();
  Vesselness result;
  result.sigmas = options.sigmas.empty() ? default_sigmas(geometry) : ascending(options.sigmas);

  ResponseTarget target;
  const auto add_output = [&](Image& output, int channels) {
    output = allocate_image(context, geometry, PixelType::float32, channels, Fill::zeros);
    return output.data<float>();
  };
  target.response = add_output(result.response, 1);
  if (options.keep_scale) target.scale = add_output(result.scale, 1);
  if (options.keep_direction) target.direction = add_output(result.direction, 3);
  for (int axis = 0; axis < 3; ++axis) target.axes[axis] = geometry.direction[axis].as<float>();

  if (options.method == VesselnessMethod::frangi) {
    result.gamma = options.gamma ? options.gamma : automatic_gamma(space, result.sigmas);
    if (!result.gamma) return result;
  }
  for (const double sigma : result.sigmas) {
    ScaleView view = space.view(sigma);
    view.contrast = static_cast<float>(contrast_of(space, view, result.gamma.value_or(0)));
    if (view.contrast > 0) TUBULA_DISPATCH(keep_best, context, view, target);
  }
  return result;
}

}  // namespace tubula
