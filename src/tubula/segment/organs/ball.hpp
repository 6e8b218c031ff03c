#pragma once

#include "tubula/filters/binary/bit_mask.hpp"

namespace tubula::organs {

/// The voxels within `radius` of a set one, on the host. For a radius of a few voxels, this is many times as
/// fast as a distance map.
BitMask dilated_by_ball(const Context& host, const BitMask& mask, const Vec3& spacing, double radius);

}  // namespace tubula::organs
