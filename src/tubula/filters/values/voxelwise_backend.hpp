#pragma once

#include "tubula/compute/context.hpp"

namespace tubula {

enum class Operation { add_scaled, scale, maximum, multiply, divide, clamp, between };

struct Voxelwise {
  Operation operation;
  float first;  ///< The operation's constants, in the order of its function's arguments.
  float second;
  const float* a;
  const float* b;
  float* result;
  Index count;
};

void voxelwise_cpu(const Context& context, const Voxelwise& work);
void voxelwise_cuda(const Context& context, const Voxelwise& work);

}  // namespace tubula
