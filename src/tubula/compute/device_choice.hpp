#pragma once

#include "tubula/core/vector.hpp"

namespace tubula {

/// Whether a GPU, its start included, would finish `voxels` sooner than `cores` that take
/// `nanoseconds_per_voxel` each. The model is rough, and need only be right where the two are far apart.
inline bool gpu_is_faster(Index voxels, double nanoseconds_per_voxel, int cores) {
  constexpr double kGpuStartSeconds = 0.5;
  constexpr double kGpuWorthInCores = 300;
  constexpr double kTransferNanosecondsPerVoxel = 1;
  const double billions = static_cast<double>(voxels) * 1e-9;
  const double on_gpu = billions * (nanoseconds_per_voxel / kGpuWorthInCores + kTransferNanosecondsPerVoxel);
  return kGpuStartSeconds + on_gpu < billions * nanoseconds_per_voxel / cores;
}

}  // namespace tubula
