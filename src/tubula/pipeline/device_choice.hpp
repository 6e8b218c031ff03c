#pragma once

// Whether a job repays starting a GPU.
//
//     const Context context = DeviceChoice().open(image.geometry().voxel_count(), cost::of(options));

#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>

#include "tubula/enhance/ved.hpp"
#include "tubula/enhance/vesselness.hpp"
#include "tubula/pipeline/analyze.hpp"
#include "tubula/segment/grow.hpp"

namespace tubula {

/// The nanoseconds that a stage takes for one voxel on one core. They are rough, and need only be right where
/// the devices are far apart. A stage that a GPU does not speed up costs 0.
namespace cost {

inline constexpr double kAnalyze = 150;
inline constexpr double kGraph = 20;
inline constexpr double kRidges = 50;
inline constexpr double kClassicRidges = 5;
inline constexpr double kContour = 2;
inline constexpr double kThin = 4;
inline constexpr double kZhangSuen = 0.5;
inline constexpr double kRender = 15;
inline constexpr double kReformat = 2;
inline constexpr double kScore = 8;
inline constexpr double kTrackFrame = 1e6;  ///< For a frame of a video, in place of a voxel.

double of(const AnalyzeOptions& options);
double of(const VesselnessOptions& options);
double of(const VedOptions& options, const Geometry& geometry);
double of(const GrowOptions& options);
double of_navigating(Index voxels, Index frames);

}  // namespace cost

/// `ContextOptions` whose device may be left to the job.
struct DeviceChoice {
  std::optional<Device> device;  ///< Unset takes the faster, and the CPU if no GPU starts.
  int threads = 0;
  std::size_t max_memory = 0;
  std::function<bool(std::string_view stage, double fraction)> progress;
  std::function<void(std::string_view)> notice;  ///< Told which device was opened, and why.

  /// How many cores the CPU would work with.
  int cores() const;
  /// Whether `open` would ask for a GPU. Even asking loads the driver, so a small job does not.
  bool tries_gpu(Index voxels, double nanoseconds_per_voxel) const;
  Context open(Index voxels, double nanoseconds_per_voxel) const;
};

}  // namespace tubula
