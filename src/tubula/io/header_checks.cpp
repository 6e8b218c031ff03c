#include "tubula/io/header_checks.hpp"

#include <fmt/core.h>

#include "tubula/core/vector_math.hpp"
#include "tubula/io/file.hpp"

namespace tubula {

void check_no_further_axis(const std::filesystem::path& path, Index length) {
  if (length <= 1) return;
  fail_to_read(
      path,
      fmt::format("it has a fourth axis, of length {}; save the volume that you want as a 3D image", length));
}

void set_axes(const std::filesystem::path& path, const std::array<Vec3, 3>& steps, Geometry& geometry) {
  for (int axis = 0; axis < 3; ++axis) {
    const double length = norm(steps.at(axis));
    if (!(std::abs(length - geometry.spacing[axis]) < 1e-5 * length)) geometry.spacing[axis] = length;
    geometry.direction.at(axis) = steps.at(axis) / length;
  }
  const auto& [x, y, z] = geometry.direction;
  if (!(std::abs(dot(x, cross(y, z))) > 1e-3) || !std::isfinite(norm(geometry.origin))) {
    fail_to_read(path, "its spacing, origin or axis directions are zero or not finite; repair the header");
  }
}

}  // namespace tubula
