#pragma once

// Volume ray casting with empty-space skipping and early termination (Levoy, ACM TOG 9(3), 1990).

#include <span>

#include "tubula/compute/context.hpp"
#include "tubula/render/scene/viewpoint.hpp"

namespace tubula {

enum class RayMode {
  maximum,  ///< The largest value, from black at `low` to white at `high`.
  volume,   ///< Shaded, and from clear at `low` to dense at `high`.
  surface,  ///< The shaded surface at which the values rise above `low`.
  walls,    ///< Every surface at `low`, red and translucent.
  lumen,    ///< The surface, lit from the camera's position.
};

struct RayStyle {
  RayMode mode = RayMode::maximum;
  float low = 0;
  float high = 1;
  /// In the lumen, the distance at which half the light is left.
  float light_reach = 15;
  /// In the other shaded modes, the depths between which the light fades a little. Equal ones turn that off.
  float fade_from = 0;
  float fade_to = 0;
  /// For a surface or the lumen: if the values below `low` are known to rise by no more than this from voxel
  /// to voxel, as distances do, rays take longer strides. 0 if nothing is known.
  float steepest = 0;
};

/// Images on the context's device, with a slice for each pose. Those not asked for are empty.
struct RayFrames {
  Image colour;  ///< uint8 RGB.
  /// Floats from 0 to 1. In the lumen, the cosine of incidence over 1 + (distance / light_reach)^2.
  Image brightness;
  /// Floats: the depth along the camera's z axis of the first surface or the maximum, else infinity.
  Image depth;
  /// In the lumen, the wall's unit normal in camera axes, pointing away from the camera, or 0. Each pose has
  /// three slices of floats: x, y and z.
  Image normals;
};

struct RayOutputs {
  bool colour = true;
  bool brightness = false;
  bool depth = false;
  bool normals = false;
};

/// A volume prepared once, to be seen from any number of poses. Matter is where the values are high, so a
/// lumen that is brighter than its wall must be negated first.
class RayCaster {
 public:
  /// `floats` is one channel of finite floats on the context's device, in any orientation. It is not copied.
  RayCaster(const Context& context, Image floats);

  const Image& floats() const { return floats_; }

  /// Renders all poses in one launch, without waiting for the GPU. Only what lies ahead of a camera is seen.
  RayFrames render(std::span<const Pose> poses, const Lens& lens, const RayStyle& style,
                   RayOutputs outputs = {}) const;

 private:
  Context context_;
  Image floats_;
  Image bricks_;  ///< The largest value that a ray can meet in each cube of 4 voxels.
  Image blocks_;  ///< The same for cubes of 16.
};

}  // namespace tubula
