#include "tubula/core/geometry.hpp"

#include <algorithm>

#include "tubula/core/vector_math.hpp"

namespace tubula {

std::string_view name(Units units) {
  return units == Units::mm ? "mm" : "px";
}

double Geometry::finest_spacing() const {
  return std::min({spacing.x, spacing.y, dimension() == 3 ? spacing.z : spacing.x});
}

double Geometry::coarsest_spacing() const {
  return std::max({spacing.x, spacing.y, dimension() == 3 ? spacing.z : spacing.x});
}

Vec3 Geometry::index_to_world(const Vec3& index) const {
  const Vec3 along = index * spacing;
  return origin + direction[0] * along.x + direction[1] * along.y + direction[2] * along.z;
}

Vec3 Geometry::world_to_index(const Vec3& position) const {
  return solve(direction[0], direction[1], direction[2], position - origin) / spacing;
}

bool same_grid(const Geometry& a, const Geometry& b) {
  if (a.size != b.size) return false;
  const Vec3 last = (a.size - Index3{1, 1, 1}).as<double>();
  const std::array corners{Vec3{}, Vec3{last.x, 0, 0}, Vec3{0, last.y, 0}, Vec3{0, 0, last.z}};
  return std::ranges::all_of(corners, [&](const Vec3& corner) {
    return distance(a.index_to_world(corner), b.index_to_world(corner)) <= 0.05 * a.finest_spacing();
  });
}

bool has_right_angles(const Geometry& geometry) {
  const auto& [x, y, z] = geometry.direction;
  return std::max({std::abs(dot(x, y)), std::abs(dot(y, z)), std::abs(dot(z, x))}) < 1.75e-3;
}

}  // namespace tubula
