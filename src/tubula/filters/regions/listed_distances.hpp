#pragma once

// The distance transform without its image, which for vessels is nearly all zeros.

#include <vector>

#include "tubula/filters/binary/numbered_mask.hpp"

namespace tubula {

/// What `distance_transform` gives at each set voxel, by its number.
Buffer<float> distances_of_set_voxels(const Context& context, const NumberedMask& mask, const Vec3& spacing);

/// The same at some of the set voxels, which are given by their linear offsets.
std::vector<float> distances_at(const Context& context, const Image& mask, const Buffer<Index>& offsets);

}  // namespace tubula
