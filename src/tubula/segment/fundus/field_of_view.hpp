#pragma once

// The lit part of a fundus photograph. It is found from a few thousand pixels, on the host.

#include <array>

#include "tubula/core/image.hpp"

namespace tubula {

/// A polygon with one corner on each of a fan of rays, in pixel indices.
struct FieldOfView {
  static constexpr int kRays = 256;

  /// A unit vector. Scaled to |x| + |y| = 1, the rays are evenly spaced, from +x through +y. So a kernel
  /// finds a pixel's ray without an arc tangent.
  static Vec3f direction(int ray);

  Vec3f centre;
  std::array<float, kRays> reach{};
  std::array<bool, kRays> cut{};  ///< Whether the ray ends at the frame.
  float diameter = 0;             ///< The longest chord.
  float brightness = 0;           ///< A typical red value in it.

  Vec3f corner(int ray) const { return centre + direction(ray) * reach[ray]; }
};

/// For a 2D host image. Tabs on the rim and text beside it are left out. Without a dark surround, the field
/// is the whole frame.
FieldOfView find_field_of_view(const Image& photograph);

/// Whether a 2D colour image on the host shows a smooth, red to yellow disc, whole or cut, on a dark
/// surround.
bool shows_fundus(const Image& photograph);

}  // namespace tubula
