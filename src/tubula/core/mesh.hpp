#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "tubula/core/geometry.hpp"

namespace tubula {

/// Three vertices, counter-clockwise as seen from outside.
using Triangle = std::array<std::int32_t, 3>;

/// A closed surface in the patient frame (LPS).
struct Mesh {
  Units units = Units::mm;
  std::vector<Vec3f> vertices;
  std::vector<Triangle> triangles;

  double area() const;
  /// What the surface encloses, less its cavities.
  double volume() const;
};

}  // namespace tubula
