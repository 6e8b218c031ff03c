#include "tubula/pipeline/jobs/cohort_lanes.hpp"

#include <algorithm>

#include "tubula/compute/context_state.hpp"
#include "tubula/compute/memory.hpp"

namespace tubula {

constexpr struct CohortLaneParameters {
  int most = 8;
  Index most_voxels = Index{1} << 28;  ///< Four chest CTs. Larger scans keep a machine busy by themselves.
  std::size_t bytes_per_voxel = 40;    ///< The liver takes the most.
} kCohortLanes;

CohortLanes::CohortLanes(const DeviceChoice& computing, double nanoseconds_per_voxel)
    : computing_(computing), nanoseconds_per_voxel_(nanoseconds_per_voxel) {
  computing_.progress = [this](std::string_view, double) { return !is_stopped_; };
}

std::size_t CohortLanes::count() const {
  return computing_.max_memory > 0 ? 1 : std::min(computing_.cores(), kCohortLanes.most);
}

bool CohortLanes::have_room(Index voxels) const {
  const std::size_t bytes = kCohortLanes.bytes_per_voxel * voxels;
  if (voxels > kCohortLanes.most_voxels || !host_has_room(bytes)) return false;
  return bytes <= device_bytes_;
}

Context CohortLanes::take(Index voxels, Index inputs_left) {
  // The inputs that are left are taken to be like this one, so a small first one does not rule out the GPU.
  const Index voxels_left = voxels * inputs_left;
  const bool wants_gpu = computing_.tries_gpu(voxels_left, nanoseconds_per_voxel_);
  if (!options_ || (wants_gpu && !tried_gpu_)) {
    idle_ = {computing_.open(voxels_left, nanoseconds_per_voxel_)};
    options_ = idle_[0].state()->options;
    if (const auto& gpu = idle_[0].state()->gpu) device_bytes_ = gpu->capacity(SIZE_MAX) / 2;
  }
  tried_gpu_ = tried_gpu_ || wants_gpu;
  if (idle_.empty()) return Context(*options_);
  // The last to be used still holds the memory of a large input.
  Context context = std::move(idle_.back());
  idle_.pop_back();
  // Each keeps the most memory that it ever had, until it is closed.
  std::size_t bytes = kCohortLanes.bytes_per_voxel * voxels;
  for (const Context& other : idle_) bytes += other.peak_memory();
  if (bytes > device_bytes_) idle_.clear();
  return context;
}

void CohortLanes::give_back(const Context& context) {
  if (context.device() == options_->device) idle_.push_back(context);
}

}  // namespace tubula
