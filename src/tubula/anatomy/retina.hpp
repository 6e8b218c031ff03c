#pragma once

// docs/recipes/fundus.md defines each measure. Lengths are in the graph's unit, and angles in degrees.

#include <array>
#include <optional>
#include <vector>

#include "tubula/graph/measures.hpp"

namespace tubula {

/// Of one kind of vessel in one zone.
struct ZoneMeasures {
  std::optional<double> density;
  std::optional<double> fractal_dimension;
  std::optional<double> tortuosity;
  std::optional<double> tortuosity_density;
  std::optional<double> branching_angle;
};

struct VesselKindMeasures {
  std::optional<double> calibre;  ///< The central retinal equivalent: CRAE or CRVE.
  ZoneMeasures whole;
  ZoneMeasures zone_b;
  ZoneMeasures zone_c;
};

struct RetinaMeasures {
  VesselKindMeasures arteries;
  VesselKindMeasures veins;
  std::optional<double> avr;
};

/// Of the branches that are named "artery" and "vein". The zones need the disc of `Graph::retina`, and all is
/// empty if that says that the photograph cannot be graded.
RetinaMeasures measure_retina(const Graph& graph, const Measures& measures);

/// The share of zone B that lies in the field of view, or 0 without a disc.
double zone_b_seen(const Graph& graph);

/// CRAE or CRVE alone, from the branches of that name. Empty without a disc, or if too few cross zone B.
std::optional<double> central_calibre(const Graph& graph, bool of_veins);

/// The width of the trunk that the six widest of these vessels would join into (Knudtson and others, Curr Eye
/// Res 27(3), 2003). Nothing for fewer than three.
std::optional<double> central_equivalent(std::vector<double> widths, bool are_veins);

}  // namespace tubula
