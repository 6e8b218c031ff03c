#pragma once

// Statistics of a float image on the context's device, from a few thousand scattered voxels.

#include <functional>
#include <vector>

#include "tubula/compute/context.hpp"

namespace tubula {

std::vector<float> scattered_values(const Context& context, const Image& floats);

/// The robust standard deviation of one second derivative, times sigma squared. It is always positive.
double curvature_noise(const Context& context, const Image& floats, double sigma);

/// The same for an image that is known by its values at linear offsets.
double curvature_noise(const Geometry& geometry, double sigma,
                       const std::function<std::vector<float>(const std::vector<Index>&)>& values_at_offsets);

}  // namespace tubula
