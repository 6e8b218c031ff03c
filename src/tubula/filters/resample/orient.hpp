#pragma once

#include "tubula/compute/context.hpp"

namespace tubula {

/// The image on the context's device, with its axes permuted and flipped to lie closest to +L, +P and +S and
/// every voxel at its old place in the world. Voxels that are in that order and on that device already are
/// not copied. The dimension stays: the z axis of a 2D image is left alone, and an axis of length 1 of a 3D
/// image does not become z.
Image to_canonical(const Context& context, const Image& image);

/// The geometry that `to_canonical` gives.
Geometry canonical_geometry(const Geometry& geometry);

/// Undoes `to_canonical` of an image with the geometry `original`, for any image on the canonical grid.
Image from_canonical(const Context& context, const Image& image, const Geometry& original);

/// An image that lies on the grid `geometry` in any storage order, stored in that of `geometry`.
Image stored_like(const Context& context, const Image& image, const Geometry& geometry);

}  // namespace tubula
