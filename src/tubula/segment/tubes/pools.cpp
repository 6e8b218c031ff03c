#include "tubula/segment/tubes/lumens.hpp"

#include <algorithm>
#include <cmath>

#include "tubula/compute/grid.hpp"
#include "tubula/core/extent.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula {

std::vector<Section> find_blood_pools(const Context& context, Pyramid& scan, const VesselLimits& limits) {
  constexpr float kRadius = 8;   // In mm.
  constexpr float kLeast = 300;  // In Hounsfield units: above marrow and most kidneys.
  const Geometry whole = scan.at(0).geometry();
  if (limits.blood < kLeast || whole.dimension() == 2 || whole.coarsest_spacing() > kRadius ||
      breadth(whole) < 2 * kRadius)
    return {};
  const Image coarse = to_host(context, scan.no_coarser_than(4.5));
  const Grid<const float> values = read_grid<float>(coarse);
  const Vec3f spacing = coarse.geometry().spacing.as<float>();
  const Index3 reach = (Vec3f{kRadius, kRadius, kRadius} / spacing).as<Index>();

  const auto is_even_around = [&](const Index3& at, float value) {
    const float tolerance = 0.12F * (value - VesselLimits::kSoftTissue);
    for (Index z = -reach.z; z <= reach.z; ++z) {
      for (Index y = -reach.y; y <= reach.y; ++y) {
        for (Index x = -reach.x; x <= reach.x; ++x) {
          if (norm(Index3{x, y, z}.as<float>() * spacing) > kRadius) continue;
          if (!values.contains(at.x + x, at.y + y, at.z + z) ||
              std::abs(values(at.x + x, at.y + y, at.z + z) - value) > tolerance)
            return false;
        }
      }
    }
    return true;
  };
  std::vector<Section> pools;
  const Vec3f origin = (spacing - whole.spacing.as<float>()) / 2.0F;
  for (Index offset = 0; offset < values.count(); ++offset) {
    const float value = values.data[offset];
    if (value < std::max(kLeast, 0.6F * limits.blood) || value > limits.ceiling) continue;
    const Index3 at = values.voxel(offset);
    if (!is_even_around(at, value)) continue;
    pools.push_back({.centre = origin + at.as<float>() * spacing, .radius = 1.25F * kRadius, .peak = value});
  }
  return pools;
}

}  // namespace tubula
