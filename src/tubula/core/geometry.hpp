#pragma once

#include <array>
#include <string_view>

#include "tubula/core/vector.hpp"

namespace tubula {

/// The unit of all lengths. A picture without a physical size is measured in pixels.
enum class Units { mm, pixels };

/// "mm" or "px".
std::string_view name(Units units);

/// Where an image's voxels lie in the patient frame (LPS). A 2D image has one slice.
struct Geometry {
  Index3 size{0, 0, 0};
  Vec3 spacing{1, 1, 1};
  Vec3 origin{0, 0, 0};  ///< The centre of voxel 0,0,0.
  std::array<Vec3, 3> direction{Vec3{1, 0, 0}, Vec3{0, 1, 0},
                                Vec3{0, 0, 1}};  ///< A unit vector per index axis.
  Units units = Units::mm;

  int dimension() const { return size.z == 1 ? 2 : 3; }
  Index voxel_count() const { return size.x * size.y * size.z; }

  /// The extremes of the spacing over the image's own two or three axes.
  double finest_spacing() const;
  double coarsest_spacing() const;

  Vec3 index_to_world(const Vec3& index) const;
  Vec3 world_to_index(const Vec3& position) const;
};

/// Whether both have the same size, and their voxels coincide to a twentieth of a voxel.
bool same_grid(const Geometry& a, const Geometry& b);

/// Whether the axes are at right angles to each other, to a tenth of a degree.
bool has_right_angles(const Geometry& geometry);

}  // namespace tubula
