#pragma once

// Marks an inline function that is compiled for the CPU and, under nvcc, for the GPU too.
#ifdef __CUDACC__
#define TUBULA_PORTABLE __host__ __device__ inline
#else
#define TUBULA_PORTABLE inline
#endif
