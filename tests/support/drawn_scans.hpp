#pragma once

// Scans of any shapes, drawn as a scanner would: blurred, and then noisy.

#include <functional>

#include "tubula/compute/context.hpp"

namespace tubula::test {

using Shape = std::function<bool(const Vec3&)>;

/// Floats: `value` at each voxel's place, blurred by 0.8 voxels, with Gaussian noise.
Image scene(const Geometry& geometry, const std::function<double(const Vec3&)>& value, double noise);

/// The share of a shape's voxels that are set in a uint8 host mask.
double share_in(const Image& mask, const Shape& shape);

/// A float host image inside a frame of one value, `margin` voxels wide. Its voxels keep their places.
Image framed(const Image& image, const Index3& margin, float value);

}  // namespace tubula::test
