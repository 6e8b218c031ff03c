#pragma once

#include "tubula/compute/context.hpp"

// Calls `function_cuda(context, ...)` or `function_cpu(context, ...)`, as the context's device says.
#if TUBULA_HAS_CUDA
#define TUBULA_DISPATCH(function, context, ...)                                         \
  ((context).device() == ::tubula::Device::cuda ? function##_cuda(context, __VA_ARGS__) \
                                                : function##_cpu(context, __VA_ARGS__))
#else
#define TUBULA_DISPATCH(function, context, ...) function##_cpu(context, __VA_ARGS__)
#endif
