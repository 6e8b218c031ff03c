#pragma once

#include <array>

#include "tubula/compute/grid.hpp"
#include "tubula/enhance/vesselness.hpp"

namespace tubula {

/// The constants of Manniesing's smooth form of Frangi's response.
struct SmoothShape {
  float plate = 0;  ///< 1 / 2 alpha^2
  float blob = 0;   ///< 1 / 2 beta^2
  float fade = 0;   ///< 2 c^2, after the gain.
};

/// The image at one scale, and how to measure it.
struct ScaleView {
  Grid<const float> smoothed;
  VesselnessMethod method = VesselnessMethod::frangi;
  float sigma = 0;
  Vec3f per_axis;  ///< Sigma in voxels, or 0 along an axis too short to curve.
  /// Multiplies the Hessian: a power of two that brings grey values near 1, negative for dark vessels.
  float gain = 1;
  /// A Hessian whose norm is under this times the voxel's value is rounding error.
  float rounding = 0;
  /// The method's constant, after the gain: gamma^-2, Jerman's least curvature, or Sato's scale factor.
  float contrast = 1;
  SmoothShape shape;
};

/// The best response so far. `scale` and `direction` may be null.
struct ResponseTarget {
  float* response = nullptr;
  float* scale = nullptr;
  float* direction = nullptr;
  std::array<Vec3f, 3> axes;  ///< The index axes in LPS.
  /// If set, the response is the smooth form of Frangi's, and only this goes with it: the vessel's axis in
  /// the frame of the index axes, as `pack_axis` gives it.
  float* packed_axis = nullptr;
  /// For Frangi's method: `response` and `packed_axis` are yet to be written, and count as zeros.
  bool blank = false;
  /// Before the last scale, the voxels on the image's edge may be left out.
  bool is_last = true;
};

/// The largest absolute value. It is not finite if any value is not.
float largest_magnitude_cpu(const Context& context, Grid<const float> image);
float largest_magnitude_cuda(const Context& context, Grid<const float> image);

/// The largest `strength` of any voxel in a box. A box that holds an end slice must hold the next one too.
float largest_strength_cpu(const Context& context, const ScaleView& view, const VoxelBox& box);
float largest_strength_cuda(const Context& context, const ScaleView& view, const VoxelBox& box);

/// Overwrites the voxels where this scale responds more strongly.
void keep_best_cpu(const Context& context, const ScaleView& view, const ResponseTarget& target);
void keep_best_cuda(const Context& context, const ScaleView& view, const ResponseTarget& target);

}  // namespace tubula
