#pragma once

#include <string>

#include "tubula/core/geometry.hpp"

namespace tubula {

/// The voxel that a point of the patient frame lies in, or lies over if the image is 2D. Throws an input
/// error if there is none.
Index3 seed_voxel(const Vec3& seed, const Geometry& geometry);

/// Such as "the seed at -12.5,40,-88 mm".
std::string seed_name(const Vec3& seed, const Geometry& geometry);

}  // namespace tubula
