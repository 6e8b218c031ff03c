#pragma once

#include "tubula/compute/context.hpp"

namespace tubula {

/// As `distance_transform`, but the unset voxels hold anything, since clearing them is most of the work.
Image distances_of_set_voxels(const Context& context, const Image& mask);

}  // namespace tubula
