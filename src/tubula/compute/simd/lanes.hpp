// The type `Lane`, over which per-voxel formulas are written once. In a file that Highway compiles per SIMD
// target it is a vector of floats; anywhere else, CUDA included, it is one float.
//
// This header and those built on it (*_lanes.hpp) are read again for each target, hence the toggling guard.
#if defined(TUBULA_COMPUTE_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef TUBULA_COMPUTE_LANES
#undef TUBULA_COMPUTE_LANES
#else
#define TUBULA_COMPUTE_LANES
#endif

#ifdef HWY_TARGET_INCLUDE
#include "tubula/compute/simd/simd_lanes.hpp"
#else
#include "tubula/compute/simd/scalar_lanes.hpp"
#endif

#endif
