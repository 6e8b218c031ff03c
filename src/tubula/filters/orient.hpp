#pragma once

#include <array>

#include "tubula/compute/context.hpp"

namespace tubula {

/// A permutation of index axes, with flips: new axis k is old axis `source[k]`, reversed if `flipped[k]`.
struct AxisOrder {
  std::array<int, 3> source{0, 1, 2};
  std::array<bool, 3> flipped{};

  friend bool operator==(const AxisOrder&, const AxisOrder&) = default;
};

/// The order that brings the index axes closest to +L, +P and +S. It keeps the dimension: the z axis of a 2D
/// image stays as it is, and an axis of length 1 of a 3D image does not become z.
AxisOrder canonical_order(const Geometry& geometry);

/// The image in canonical order on the context's device, with every voxel at its old place in the world.
/// Voxels that are in that order and on that device already are not copied.
Image to_canonical(const Context& context, const Image& image);

/// Undoes `to_canonical` of an image with the geometry `original`, for any image on the canonical grid.
Image from_canonical(const Context& context, const Image& image, const Geometry& original);

}  // namespace tubula
