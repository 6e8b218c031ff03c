#pragma once

// Statistics of a float image on the context's device, from a few thousand scattered voxels.

#include <vector>

#include "tubula/compute/context.hpp"

namespace tubula {

std::vector<float> scattered_values(const Context& context, const Image& floats);

/// The robust standard deviation of one second derivative, times sigma squared. It is always positive.
double curvature_noise(const Context& context, const Image& floats, double sigma);

}  // namespace tubula
