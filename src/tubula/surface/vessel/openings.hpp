#pragma once

#include <optional>

#include "tubula/surface/vessel/remeshing.hpp"

namespace tubula {

/// A vessel from its free end back to the first junction, in the cells of a field.
struct VesselEnd {
  std::vector<Vec3> points;
  std::vector<double> radii;
};

/// A flat, round cap, in the same cells.
struct Cap {
  Vec3 centre;
  Vec3 normal;  ///< Outward.
  double area = 0;
  double extension = 0;
};

/// Cuts each end square to its axis, leads it over `diameters` of its own to a circle, and caps it. The
/// vertices of cap i get the tag `kFirstCap + i`. An extension that would hit something is shortened. The
/// wall nearest to each of the `spared` points is not cut away, and an end that cannot be opened otherwise
/// gets no cap.
std::vector<std::optional<Cap>> open_ends(const Context& context, const WallField& field,
                                          const std::vector<VesselEnd>& ends, const std::vector<Vec3>& spared,
                                          double diameters, TaggedMesh& surface);

}  // namespace tubula
