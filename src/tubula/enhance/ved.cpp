#include "tubula/enhance/ved.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "tubula/compute/dispatch.hpp"
#include "tubula/compute/memory.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/core/error.hpp"
#include "tubula/enhance/scale_space.hpp"
#include "tubula/enhance/ved_backend.hpp"
#include "tubula/enhance/ved_schedule.hpp"
#include "tubula/filters/convert.hpp"

namespace tubula {
namespace {

void require_positive(std::string_view option, std::optional<double> value) {
  if (value && (!std::isfinite(*value) || *value <= 0))
    throw Error(ErrorKind::usage, fmt::format("{} is {}; give a positive number", option, *value));
}

void require_not_negative(std::string_view option, double value) {
  if (!std::isfinite(value) || value < 0)
    throw Error(ErrorKind::usage, fmt::format("{} is {}; give a number of 0 or more", option, value));
}

void check_parameters(const VedOptions& options) {
  require_positive("--iterations", options.iterations);
  require_positive("--time-step", options.time_step);
  require_positive("--diffusion-time", options.diffusion_time);
  require_positive("--refresh-every", options.refresh_every);
  require_positive("--omega", options.omega);
  require_not_negative("--epsilon", options.epsilon);
  require_positive("--sensitivity", options.sensitivity);
  require_positive("--alpha", options.alpha);
  require_positive("--beta", options.beta);
  require_not_negative("--smoothness", options.smoothness);
}

std::vector<double> published_sigmas() {
  constexpr int kCount = 8;
  constexpr double kSmallest = 0.2;
  constexpr double kLargest = 3;
  std::vector<double> sigmas(kCount);
  for (int k = 0; k < kCount; ++k) sigmas[k] = kSmallest * std::pow(kLargest / kSmallest, k / (kCount - 1.0));
  return sigmas;
}

/// A constant that kernels can multiply by without leaving the range of floats.
float bounded(double value) {
  return static_cast<float>(std::min(value, 1e30));
}

/// The diffusion tensor of each voxel.
struct TensorField {
  Buffer<float> vesselness;
  Buffer<float> packed_axis;
};

/// Without a gamma in `measure`, there are no vessels.
TensorField tensors_of(const Context& context, const Image& floats, const VesselnessOptions& measure,
                       const VedOptions& options) {
  const Index count = floats.geometry().voxel_count();
  TensorField field{{context, count, Fill::zeros}, {context, count, Fill::zeros}};
  if (!measure.gamma) return field;
  const ResponseTarget target{.response = field.vesselness.data(), .packed_axis = field.packed_axis.data()};
  ScaleSpace space(context, floats, measure);
  const auto rate = [](double width) { return bounded(0.5 / (width * width)); };
  for (const double sigma : measure.sigmas) {
    ScaleView view = space.view(sigma);
    view.contrast = static_cast<float>(contrast_of(space, view, *measure.gamma));
    view.shape = {.plate = rate(options.alpha),
                  .blob = rate(options.beta),
                  .fade = bounded(2 * options.smoothness * options.smoothness / std::pow(space.unit(), 3))};
    TUBULA_DISPATCH(keep_best, context, view, target);
  }
  return field;
}

/// The image after `cycles` cycles with the tensors that it has now.
Image advance(const Context& context, const Image& floats, const VesselnessOptions& measure,
              const VedOptions& options, const Schedule& schedule, int cycles) {
  const Geometry& geometry = floats.geometry();
  const TensorField field = tensors_of(context, floats, measure, options);
  DiffusionStep step{.vesselness = field.vesselness.data(),
                     .packed_axis = field.packed_axis.data(),
                     .exponent = bounded(1 / options.sensitivity),
                     .omega = bounded(options.omega),
                     .epsilon = bounded(options.epsilon)};
  Image latest = floats;
  Image before;
  for (int index = 0; index < cycles * schedule.stages; ++index) {
    const Stage stage = schedule.stage(index % schedule.stages);
    for (int axis = 0; axis < 3; ++axis)
      step.per_axis[axis] =
          geometry.size[axis] > 1 ? bounded(std::sqrt(stage.rate) / geometry.spacing[axis]) : 0;
    // From the third step on, the image before the latest is not the caller's, and can be overwritten.
    Image target = index < 2 ? allocate_image(context, geometry, PixelType::float32) : before;
    step.image = read_grid<float>(latest);
    step.momentum = static_cast<float>(stage.momentum);
    step.before = static_cast<const float*>(before.bytes());
    step.target = target.data<float>();
    TUBULA_DISPATCH(diffuse, context, step);
    before = std::exchange(latest, target);
  }
  return latest;
}

}  // namespace

Ved ved(const Context& context, const Image& image, const VedOptions& options) {
  VesselnessOptions measure{.sigmas = options.sigmas, .gamma = options.gamma, .dark = options.dark};
  check_options(measure);
  check_parameters(options);
  measure.sigmas = options.sigmas.empty() ? published_sigmas() : ascending(options.sigmas);
  const Schedule schedule = schedule_for(image.geometry(), options);

  Image floats = to_float(context, image);
  if (!measure.gamma) {
    ScaleSpace space(context, floats, measure);
    measure.gamma = automatic_gamma(space, measure.sigmas);
  }
  const int interval = std::min(options.refresh_every, schedule.cycles);
  for (int done = 0; done < schedule.cycles; done += interval)
    floats = advance(context, floats, measure, options, schedule, std::min(interval, schedule.cycles - done));
  return {.image = floats,
          .sigmas = measure.sigmas,
          .gamma = measure.gamma,
          .steps = schedule.cycles * schedule.stages,
          .time_step = schedule.cycle_time / schedule.stages,
          .refreshes = static_cast<int>(divide_up(schedule.cycles, interval))};
}

}  // namespace tubula
