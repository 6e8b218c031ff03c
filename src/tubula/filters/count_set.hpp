#pragma once

#include "tubula/compute/context.hpp"

namespace tubula {

/// How many voxels of a finished uint8 mask in host memory are not zero. Uploading it would take longer.
Index count_set(const Context& context, const Image& host_mask);

}  // namespace tubula
