#pragma once

// What the bronchoscope of a phantom sees. It shares no code with the ray caster, so that navigation is not
// tested by matching a renderer with itself.

#include <array>
#include <vector>

#include "tubula/phantom/bronchoscopy.hpp"
#include "tubula/phantom/random.hpp"

namespace tubula {

struct ScopeWall {
  /// Floats: the distance to the wall in mm, positive inside. Without them the wall is a cylinder.
  Image clearance;
  double radius = 0;  ///< Of the cylinder.
  Vec3 ring_centre;   ///< Cartilage rings lie on spheres around it. In the cylinder they are flat.
  int pattern = 0;    ///< Picks the mucosa's texture.
};

/// Per pixel, the unit direction in camera axes, and how much of it the round field stop lets through.
struct ScopeRays {
  explicit ScopeRays(const Camera& camera);

  Index width;
  Index height;
  std::array<std::vector<float>, 3> direction;
  std::vector<float> aperture;
  float pixel_angle;
};

/// Red, green and blue as float images, after the camera's gamma.
using ScopeColours = std::array<Image, 3>;

/// Its scale is arbitrary: the exposure is set afterwards.
ScopeColours see_wall(const Context& context, const ScopeWall& wall, const ScopeRays& rays, const Pose& pose);

/// Spoils a view whose white is 1. `phase` runs from 0 to 1 over the artefact, during which `random` stays.
void add_artefact(const Context& context, Artefact artefact, double phase, Random random,
                  ScopeColours& colours);

}  // namespace tubula
