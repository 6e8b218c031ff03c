#include "tubula/pipeline/device_choice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <cmath>
#include "tubula/compute/parallel.hpp"
#include "tubula/core/error.hpp"
#include "tubula/enhance/diffusion/schedule.hpp"

namespace tubula {
namespace cost {
namespace {

double scale_count(const std::vector<double>& sigmas) {
  constexpr double kUsualScales = 8;
  return sigmas.empty() ? kUsualScales : static_cast<double>(sigmas.size());
}

}  // namespace

double of(const AnalyzeOptions& options) {
  constexpr double kDenoise = 150;
  constexpr double kModel = 1000;
  // The airways are followed on the host.
  if (options.preset == Preset::airway && options.model.empty()) return kGraph;
  return kAnalyze + (options.model.empty() ? 0 : kModel) + (options.denoise.value_or(false) ? kDenoise : 0);
}

double of(const VesselnessOptions& options) {
  constexpr double kScale = 13;
  return kScale * scale_count(options.sigmas);
}

double of(const VedOptions& options, const Geometry& geometry) {
  constexpr double kScale = 8;
  constexpr double kStep = 4;
  const Ved outline = ved_outline(geometry, options);
  return kScale * scale_count(outline.sigmas) * (1 + outline.refreshes) + kStep * outline.steps;
}

double of(const GrowOptions& options) {
  return options.rule == GrowRule::adaptive ? 8 : 1;
}

double of_navigating(Index voxels, Index frames) {
  constexpr double kMap = 15;
  constexpr double kFrame = 1.5e7;
  return kMap + kFrame * static_cast<double>(frames) / static_cast<double>(voxels);
}

}  // namespace cost

int DeviceChoice::cores() const {
  return threads > 0 ? std::min(threads, available_cores()) : available_cores();
}

bool DeviceChoice::tries_gpu(Index voxels, double nanoseconds_per_voxel) const {
  constexpr double kGpuStartSeconds = 0.3;  // With its end, and less what reading hides.
  constexpr double kCoreExponent = 0.75;    // Sixteen cores do the work of eight.
  constexpr double kGpuWorthInCores = 300;
  constexpr double kTransferNanosecondsPerVoxel = 1;
  if (device) return *device == Device::cuda;
  const double billions = static_cast<double>(voxels) * 1e-9;
  const double on_gpu = billions * (nanoseconds_per_voxel / kGpuWorthInCores + kTransferNanosecondsPerVoxel);
  return kGpuStartSeconds + on_gpu < billions * nanoseconds_per_voxel / std::pow(cores(), kCoreExponent);
}

Context DeviceChoice::open(Index voxels, double nanoseconds_per_voxel) const {
  const auto open_on = [&](Device chosen, std::string_view reason) {
    Context context({chosen, threads, max_memory, progress});
    if (notice) notice(fmt::format("device: {} ({}){}", name(chosen), context.description(), reason));
    return context;
  };
  if (device) return open_on(*device, "");
  if (!tries_gpu(voxels, nanoseconds_per_voxel))
    return open_on(Device::cpu, "; this job would not repay starting a GPU");
  if (!cuda_available()) return open_on(Device::cpu, "; no GPU is available");
  try {
    return open_on(Device::cuda, "");
  } catch (const Error& error) {
    return open_on(Device::cpu, fmt::format("; the GPU did not start: {}", error.what()));
  }
}

}  // namespace tubula
