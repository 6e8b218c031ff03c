#pragma once

// Statistics of a float image on the context's device, from a few thousand scattered voxels.

#include <vector>

#include "tubula/compute/context.hpp"

namespace tubula {

/// The values at linear offsets.
std::vector<float> values_at(const Context& context, const Image& floats, const std::vector<Index>& offsets);

std::vector<float> scattered_values(const Context& context, const Image& floats);

/// Which of the scattered voxels hold data. Smoothing spreads data into padding, so an image's later scales
/// should keep to those of its first.
using DataProbes = std::vector<bool>;

/// The robust standard deviation of one second derivative, times sigma squared. It is always positive.
/// If `on_data` is given but empty, it is filled in.
double curvature_noise(const Context& context, const Image& floats, double sigma,
                       DataProbes* on_data = nullptr);

/// The linear offsets that it reads.
std::vector<Index> noise_probes(const Index3& size);

/// The same from the values at those.
double curvature_noise(const Geometry& geometry, double sigma, const std::vector<float>& probed,
                       DataProbes* on_data = nullptr);

}  // namespace tubula
