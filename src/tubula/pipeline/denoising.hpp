#pragma once

#include "tubula/compute/context.hpp"

namespace tubula {

/// Throws a resource error, with the least that would do, unless the budget lets `image` be denoised.
void require_room_to_denoise(const Context& context, const Image& image);

/// Vessel-enhancing diffusion as published, with its scales and its time in step with the voxel size.
Image denoised(const Context& context, const Image& floats);

}  // namespace tubula
