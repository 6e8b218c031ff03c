#pragma once

#include <atomic>
#include <vector>

#include "tubula/pipeline/device_choice.hpp"

namespace tubula {

/// The contexts on which a cohort's inputs are computed side by side, since no one input keeps a GPU or many
/// cores busy. Only the thread that runs the cohort uses this.
class CohortLanes {
 public:
  CohortLanes(const DeviceChoice& computing, double nanoseconds_per_voxel);

  /// How many inputs may be computed at once.
  std::size_t count() const;

  /// Whether inputs of so many voxels in all may be.
  bool have_room(Index voxels) const;

  /// For an input of so many voxels, which is one of `inputs_left`.
  Context take(Index voxels, Index inputs_left);
  void give_back(const Context& context);

  /// Makes the work on all of them throw an error of kind `cancelled`.
  void stop() { is_stopped_ = true; }

 private:
  DeviceChoice computing_;
  double nanoseconds_per_voxel_;
  std::optional<ContextOptions> options_;  ///< Once a device is chosen.
  bool tried_gpu_ = false;
  std::size_t device_bytes_ = SIZE_MAX;  ///< Half of a GPU, since idle lanes keep what they had.
  std::vector<Context> idle_;
  std::atomic<bool> is_stopped_ = false;
};

}  // namespace tubula
