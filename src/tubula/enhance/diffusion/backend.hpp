#pragma once

#include "tubula/compute/context.hpp"
#include "tubula/compute/grid.hpp"

namespace tubula {

/// Two 19-point stencils, which are the same where the tensor is constant.
enum class Stencil {
  /// A diagonal link takes its weight from its own ends. Where the axis turns quickly, as it does in noise, a
  /// voxel's weights can sum to less than 0, and it then runs away at any step length.
  published,
  /// The gradient of an energy that is never negative, so no tensor field makes it unstable.
  dissipative,
};

/// One explicit step of du/dt = div(D grad u).
struct DiffusionStep {
  Grid<const float> image;
  /// D, as the vesselness and the vessel's axis. See `ResponseTarget::packed_axis`.
  const float* vesselness = nullptr;
  const float* packed_axis = nullptr;
  float exponent = 1;  ///< 1 / sensitivity.
  float omega = 1;
  float epsilon = 1;
  Vec3f per_axis;  ///< The root of the step's rate over the spacing, or 0 along an axis of one voxel.
  /// Unless it is 0, this much of the change from `before` to `image` is added.
  float momentum = 0;
  const float* before = nullptr;
  float* target = nullptr;  ///< May be `before`.
  Stencil stencil = Stencil::published;
};

/// The voxels of one CPU task, and its scratch: seven fields for three slices of its rows and their rim.
inline constexpr Index3 kPatchSize{128, 14, 48};
inline constexpr Index kPatchMargin = 16;
inline constexpr Index kPatchPitch = kPatchSize.x + 2 * kPatchMargin;
inline constexpr Index kPatchRingValues = 7 * 3 * (kPatchSize.y + 2) * kPatchPitch;

constexpr Index3 patches_in(const Index3& size) {
  return (size + kPatchSize - Index3{1, 1, 1}) / kPatchSize;
}

void diffuse_cpu(const Context& context, const DiffusionStep& step);
void diffuse_cuda(const Context& context, const DiffusionStep& step);

}  // namespace tubula
