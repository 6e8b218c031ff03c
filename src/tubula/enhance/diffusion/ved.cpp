#include "tubula/enhance/ved.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tubula/compute/dispatch.hpp"
#include "tubula/compute/memory.hpp"
#include "tubula/compute/overflow.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/core/message.hpp"
#include "tubula/enhance/diffusion/backend.hpp"
#include "tubula/enhance/diffusion/schedule.hpp"
#include "tubula/enhance/vesselness/scale_space.hpp"
#include "tubula/filters/values/convert.hpp"

namespace tubula {
namespace {

void require_positive(const Message& option, std::optional<double> value) {
  if (value && (!std::isfinite(*value) || *value <= 0))
    throw usage_error("{} is {}; give a positive number", option, *value);
}

void require_not_negative(const Message& option, double value) {
  if (!std::isfinite(value) || value < 0)
    throw usage_error("{} is {}; give a number of 0 or more", option, value);
}

void check_parameters(const VedOptions& options) {
  require_positive(worded("<iterations>"), options.iterations);
  require_positive(worded("<time_step>"), options.time_step);
  require_positive(worded("<diffusion_time>"), options.diffusion_time);
  require_positive(worded("<refresh_every>"), options.refresh_every);
  require_positive(worded("<omega>"), options.omega);
  require_not_negative(worded("<epsilon>"), options.epsilon);
  require_positive(worded("<sensitivity>"), options.sensitivity);
  require_positive(worded("<alpha>"), options.alpha);
  require_positive(worded("<beta>"), options.beta);
  require_not_negative(worded("<smoothness>"), options.smoothness);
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

/// A run's settings. Without a gamma in `measure`, there are no vessels.
struct Plan {
  const VedOptions& options;
  VesselnessOptions measure;
  Schedule schedule;
};

TensorField tensors_of(const Tile& tile, const Image& floats, const Plan& plan, const ProgressSpan& span) {
  const auto& [options, measure, schedule] = plan;
  const Index count = floats.geometry().voxel_count();
  const Fill fill = measure.gamma ? Fill::undefined : Fill::zeros;
  TensorField field{{tile.context, count, fill}, {tile.context, count, fill}};
  if (!measure.gamma) return field;
  ResponseTarget target{
      .response = field.vesselness.data(), .packed_axis = field.packed_axis.data(), .blank = true};
  ScaleSpace space(tile.context, floats, measure);
  const SmoothShape shape{.plate = bounded(0.5 / std::pow(options.alpha, 2)),
                          .blob = bounded(0.5 / std::pow(options.beta, 2)),
                          .fade = bounded(2 * std::pow(options.smoothness, 2) / std::pow(space.unit(), 3))};
  double done = 0;
  for (const double sigma : measure.sigmas) {
    ScaleView view = space.view(sigma);
    view.contrast = static_cast<float>(contrast_of(space, view, *measure.gamma));
    view.shape = shape;
    target.is_last = sigma == measure.sigmas.back();
    TUBULA_DISPATCH(keep_best, tile.context, view, target);
    target.blank = false;
    tile.report(span.at(++done / static_cast<double>(measure.sigmas.size())));
  }
  return field;
}

/// A tile's finite `floats` after `cycles` cycles with the tensors that they have now.
Image advance(const Tile& tile, const Image& floats, const Plan& plan, int cycles) {
  const auto& [options, measure, schedule] = plan;
  const Geometry& geometry = floats.geometry();
  const int steps = cycles * schedule.stages;
  // A step takes about as long as a scale.
  const auto scales = static_cast<double>(measure.sigmas.size());
  const ProgressSpan stepping{scales / (scales + steps), 1};
  const TensorField field = tensors_of(tile, floats, plan, {0, stepping.from});
  DiffusionStep step{.vesselness = field.vesselness.data(),
                     .packed_axis = field.packed_axis.data(),
                     .exponent = bounded(1 / options.sensitivity),
                     .omega = bounded(options.omega),
                     .epsilon = bounded(options.epsilon),
                     .stencil = schedule.stencil};
  Image latest = floats;
  Image before;
  for (int index = 0; index < steps; ++index) {
    const Stage stage = schedule.stage(index % schedule.stages);
    for (int axis = 0; axis < 3; ++axis)
      step.per_axis[axis] =
          geometry.size[axis] > 1 ? bounded(std::sqrt(stage.rate) / geometry.spacing[axis]) : 0;
    // From the third step on, the image before the latest is not the caller's, and can be overwritten.
    Image target = index < 2 ? allocate_image(tile.context, geometry, PixelType::float32) : before;
    step.image = read_grid<float>(latest);
    step.momentum = static_cast<float>(stage.momentum);
    step.before = static_cast<const float*>(before.bytes());
    step.target = target.data<float>();
    TUBULA_DISPATCH(diffuse, tile.context, step);
    before = std::exchange(latest, target);
    tile.report(stepping.at((index + 1.0) / steps));
  }
  return latest;
}

/// Those of `advance`.
TileNeeds needs_of(const Context& context, const Geometry& geometry, const Plan& plan, int cycles) {
  TileNeeds needs = scale_space_needs(context, geometry, plan.measure.sigmas.back());
  needs.stage = "diffusion";
  const Index steps = Index{cycles} * plan.schedule.stages;
  // The tensor jumps where scales tie, so over many steps a difference in the last bit would grow visible.
  needs.halo = exact_halo(geometry, plan.measure.sigmas) + Index3{steps, steps, steps};
  // The tensors come on top. The steps use the smoother's room, and after the first pass the input is the
  // image as floats.
  needs.working_bytes += 2 * sizeof(float);
  const Index threads = context.device() == Device::cpu ? context.threads() : 0;
  needs.scratch_bytes = [threads, smoothing = needs.scratch_bytes](const Index3& size) {
    const auto [x, y, z] = patches_in(size);
    return std::max(std::min(threads, x * y * z) * kPatchRingValues * sizeof(float), smoothing(size));
  };
  return needs;
}

Plan plan_for(const Geometry& geometry, const VedOptions& options) {
  Plan plan{options, {.sigmas = options.sigmas, .gamma = options.gamma, .dark = options.dark}};
  check_options(plan.measure);
  check_parameters(options);
  plan.measure.sigmas = options.sigmas.empty() ? published_sigmas() : ascending(options.sigmas);
  plan.schedule = schedule_for(geometry, options);
  return plan;
}

/// How many cycles the tensor of a pass serves.
int cycles_in(const Plan& plan, int pass) {
  return std::min(plan.options.refresh_every, plan.schedule.cycles - pass * plan.options.refresh_every);
}

Image run_pass(const Tiling& tiling, const Image& image, const Plan& plan, int pass, const ProgressSpan& span,
               Stitched purpose) {
  const auto work = [&](const Tile& tile) {
    const Image floats = pass == 0 ? to_float(tile.context, tile.inputs[0]) : tile.inputs[0];
    return std::vector{advance(tile, floats, plan, cycles_in(plan, pass))};
  };
  return tiling.stitch({image}, work, span, purpose)[0];
}

Ved outline_of(const Plan& plan) {
  const auto& [options, measure, schedule] = plan;
  return {.sigmas = measure.sigmas,
          .gamma = measure.gamma,
          .steps = schedule.cycles * schedule.stages,
          .time_step = schedule.cycle_time / schedule.stages,
          .refreshes = static_cast<int>(divide_up(schedule.cycles, options.refresh_every))};
}

}  // namespace

TileNeeds ved_needs(const Context& context, const Geometry& geometry, const VedOptions& options) {
  const Plan plan = plan_for(geometry, options);
  return needs_of(computing_context(context), geometry, plan, cycles_in(plan, 0));
}

Ved ved_outline(const Geometry& geometry, const VedOptions& options) {
  return outline_of(plan_for(geometry, options));
}

Image ved_pass(const Context& context, const Image& part, const Geometry& whole, const VedOptions& options,
               int pass) {
  const Tiling tiling(context, {part}, ved_needs(context, whole, options));
  return run_pass(tiling, part, plan_for(whole, options), pass, {}, Stitched::result);
}

Ved ved(const Context& context, const Image& image, const VedOptions& options) {
  if (image.empty()) throw usage_error("the image is empty");
  Plan plan = plan_for(image.geometry(), options);
  VesselnessOptions& measure = plan.measure;
  Ved result = outline_of(plan);

  const Tiling tiling(context, {image}, ved_needs(context, image.geometry(), options));
  const double passes = result.refreshes + (measure.gamma ? 0 : 1);
  auto next_span = [passes, done = 0]() mutable {
    ++done;
    return ProgressSpan{(done - 1) / passes, done / passes};
  };
  result.image = tiling.place(image);
  if (!measure.gamma) {
    result.gamma = measure.gamma =
        automatic_gamma(peaks_over_tiles(tiling, result.image, measure, measure.sigmas, next_span()));
  }
  for (int pass = 0; pass < result.refreshes; ++pass) {
    const Stitched purpose = pass + 1 < result.refreshes ? Stitched::intermediate : Stitched::result;
    result.image = run_pass(tiling, result.image, plan, pass, next_span(), purpose);
  }
  return result;
}

}  // namespace tubula
