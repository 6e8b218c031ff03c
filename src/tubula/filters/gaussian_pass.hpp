#pragma once

#include "tubula/compute/overflow.hpp"

namespace tubula {

/// What any pass of a search for vessels needs per tile: at most, to smooth by two voxels.
TileNeeds search_needs(const Context& context);

/// `gaussian` as such a pass. Along an axis of eight voxels or more, `sigma` is at most two of them.
Image gaussian_pass(const Context& context, const Image& floats, const Vec3& sigma, const ProgressSpan& span);

}  // namespace tubula
