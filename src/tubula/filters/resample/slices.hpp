#pragma once

#include <vector>

#include "tubula/compute/context.hpp"

namespace tubula {

/// Interpolates a host image whose slices start at `positions`, in rising order along its normal, onto a grid
/// with right angles and even steps that holds them all. What no slice covers gets the lowest value. The
/// result is empty if it would have over `most_growth` times the voxels.
Image resample_slices(const Context& context, const Image& slices, const std::vector<Vec3>& positions,
                      double most_growth);

}  // namespace tubula
