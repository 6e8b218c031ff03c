#pragma once

// One shape as a mask and as a scan, since `graph` and `analyze` must measure it alike.

#include <algorithm>
#include <array>
#include <cstdint>

#include "support/drawn_scans.hpp"
#include "support/images.hpp"
#include "support/tubes.hpp"
#include "tubula/pipeline/analyze.hpp"

namespace tubula::test {

inline Shape inside(const Tubes& tubes) {
  return [=](const Vec3& at) {
    return std::ranges::any_of(tubes,
                               [&](const Tube& tube) { return distance_to_axes(at, {tube}) < tube.radius; });
  };
}

inline Image mask_of_shape(const Geometry& geometry, const Shape& lumen) {
  return make_image<std::uint8_t>(geometry, [&](Index x, Index y, Index z) {
    return lumen(geometry.index_to_world(Index3{x, y, z}.as<double>()));
  });
}

inline Image scan_of_shape(const Geometry& geometry, const Shape& lumen) {
  return scene(
      geometry, [&](const Vec3& at) { return lumen(at) ? 500 : 200; }, 12);
}

inline std::array<Analysis, 2> as_mask_and_scan(const Context& context, const Geometry& geometry,
                                                const Shape& lumen) {
  return {analyze_mask(context, mask_of_shape(geometry, lumen)),
          analyze(context, scan_of_shape(geometry, lumen))};
}

}  // namespace tubula::test
