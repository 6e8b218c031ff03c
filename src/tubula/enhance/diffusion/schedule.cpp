#include "tubula/enhance/diffusion/schedule.hpp"

#include <algorithm>
#include <cmath>

#include "tubula/core/message.hpp"

namespace tubula {
namespace {

constexpr int kPublishedSteps = 20;
constexpr double kPublishedTimeStep = 0.001;
constexpr double kMostSteps = 1e6;
// A time that meets its bound on paper must not miss it by rounding.
constexpr double kSlack = 1e-9;

/// It is infinite for a single voxel.
double longest_stable_step(const Geometry& geometry, const VedOptions& options) {
  double sum = 0;
  for (int axis = 0; axis < 3; ++axis) {
    if (geometry.size[axis] > 1) sum += 1 / (geometry.spacing[axis] * geometry.spacing[axis]);
  }
  return 1 / (2 * std::max({options.omega, options.epsilon, 1.0}) * sum);
}

double whole_count(double count) {
  return std::max(std::ceil(count * (1 - kSlack)), 1.0);
}

/// To four digits, and never upward, so that a bound can be typed in as it is shown.
double rounded_down(double value) {
  const double digit = std::pow(10, std::floor(std::log10(value)) - 3);
  return std::floor(value / digit * (1 + kSlack / 2)) * digit;
}

Schedule split(double time, double cycles, double stages) {
  if (!(cycles * stages <= kMostSteps)) {
    throw usage_error(
        "diffusing for a time of {:g} takes over a million stable steps on these voxels; give a shorter "
        "<diffusion_time> or fewer <iterations>",
        time);
  }
  return {static_cast<int>(cycles), static_cast<int>(stages), time / cycles};
}

Schedule cycles_for(const VedOptions& options, double longest) {
  if (options.diffusion_time) {
    if (options.time_step)
      throw usage_error("<diffusion_time> picks its own steps; leave out it or <time_step>");
    const double euler_steps = *options.diffusion_time / longest;
    // Accuracy needs many cycles and speed long ones, so both grow with the time.
    const double cycles = options.iterations ? *options.iterations : whole_count(std::sqrt(euler_steps));
    // A cycle of n stages lasts as long as n (n + 1) / 3 steps.
    const double stages = whole_count(std::sqrt(3 * euler_steps / cycles + 0.25) - 0.5);
    return split(*options.diffusion_time, cycles, euler_steps <= cycles ? 1 : stages);
  }
  const double steps = options.iterations.value_or(kPublishedSteps);
  if (!options.time_step) {
    const double time = steps * kPublishedTimeStep;
    return split(time, std::max(steps, whole_count(time / longest)), 1);
  }
  if (*options.time_step > longest * (1 + kSlack)) {
    throw usage_error(
        "<time_step> {} is unstable on these voxels; the largest allowed is {:.4g}, or use <diffusion_time>, "
        "which picks stable steps",
        *options.time_step, rounded_down(longest));
  }
  return split(steps * *options.time_step, steps, 1);
}

}  // namespace

// Fast explicit diffusion as a two-term recurrence. It gives what the cycle's steps of varying length give,
// but keeps every stage stable, so that floats suffice however long the cycle is.
Stage Schedule::stage(int index) const {
  const double base_step = 3 * cycle_time / (stages * (stages + 1.0));
  const double weight = (4.0 * index + 2) / (2.0 * index + 3);
  return {weight * base_step, index == 0 ? 0 : weight - 1};
}

Schedule schedule_for(const Geometry& geometry, const VedOptions& options) {
  const double longest = longest_stable_step(geometry, options);
  Schedule schedule = cycles_for(options, longest);
  // In white noise, the published stencil's worst voxel grows by about a quarter in this many of the longest
  // steps, and without bound after them.
  const double harmless_steps = geometry.dimension() == 3 ? 32 : 4;
  if (schedule.cycles * schedule.cycle_time > harmless_steps * longest * (1 + kSlack))
    schedule.stencil = Stencil::dissipative;
  return schedule;
}

}  // namespace tubula
