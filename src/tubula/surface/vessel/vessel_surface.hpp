#pragma once

// A smooth surface of vessels that is placed below the voxel. It is checked to be closed and not to cross
// itself. All work is done on the CPU, whose context these take.

#include "tubula/surface/vessel/openings.hpp"

namespace tubula {

struct VesselSurface {
  static constexpr std::int32_t kWall = -1;

  Mesh mesh;
  std::vector<std::int32_t> caps_of_triangles;  ///< A place in `caps`, or `kWall`.
  std::vector<std::optional<Cap>> caps;         ///< For each end that was to be opened, in the patient frame.
  Index pieces = 0;
  Index handles = 0;
  double least_radius = 0;  ///< Anything thinner has been widened to this.
};

/// `open_nodes` are free ends of the graph, which get extensions of so many `diameters`. The first have first
/// claim to room.
VesselSurface vessel_surface(const Context& context, const VesselShape& shape,
                             const std::vector<Index>& open_nodes = {}, double diameters = 0);

}  // namespace tubula
