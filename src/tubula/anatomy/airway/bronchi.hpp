#pragma once

// What is known of a bronchial tree beyond its lumen. Lengths are in mm.

#include <optional>
#include <string>
#include <vector>

#include "tubula/graph/measures.hpp"

namespace tubula {

/// Fits the radii and `Branch::wall_thicknesses` to a CT of floats on the host, and returns the blur that it
/// has allowed for. If too few walls stand against lung, the graph stays as it is.
std::optional<double> measure_walls(const Context& context, const Image& hounsfield, Graph& graph);

/// Names the trachea and the main and lobar bronchi that have no name yet, and gives all below their lobes.
/// Without a trachea, it roots the tree at the carina. Returns warnings of what was not found.
std::vector<std::string> name_bronchi(const Context& context, Graph& graph);

/// The branches of one generation. All but their count and total length are means over them.
struct Generation {
  int number = 0;
  Index branches = 0;
  double length = 0;
  std::optional<double> mean_diameter;
  std::optional<double> wall_thickness;
  std::optional<double> wall_area_percent;
  std::optional<double> tapering;
};

std::vector<Generation> measure_generations(const Measures& measures);

/// The root of the wall's area in an airway with an inner perimeter of 10 mm, from a line through the
/// branches with 6 to 20 mm (Nakano and others, AJRCCM 171(2), 2005). Nothing if those are too few to place
/// it.
std::optional<double> pi10(const Measures& measures);

}  // namespace tubula
