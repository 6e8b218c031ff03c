#pragma once

// docs/results.md defines each measure. Lengths are in the graph's unit, and angles in degrees.

#include <optional>
#include <vector>

#include "tubula/compute/context.hpp"
#include "tubula/core/graph.hpp"

namespace tubula {

struct BranchMeasures {
  double length = 0;
  double chord = 0;
  double mean_diameter = 0;
  double min_diameter = 0;
  double max_diameter = 0;
  double cross_section_area = 0;  ///< This and the volume take the vessel as round, in 2D too.
  double volume = 0;

  std::optional<double> tortuosity;  ///< Length over chord.
  std::optional<double> sum_of_angles;
  std::optional<int> inflections;
  std::optional<double> curvature;  ///< This and the torsion are means of magnitudes, in radians per unit.
  std::optional<double> torsion;

  std::optional<double> narrowing;  ///< The percentage of the diameter that is lost at the tightest place.
  std::optional<double> narrowing_distance;  ///< Along the branch, from its first point.
  std::optional<Vec3> narrowing_position;

  Index component = 0;
  Index upstream_node = 0;  ///< The one of its two nodes that is toward the root.
  std::optional<Index> parent;
  std::optional<int> generation;  ///< This and the order are unknown in a tree without a single root.
  std::optional<int> strahler_order;
  std::optional<bool> touches_edge;

  std::optional<double> wall_thickness;  ///< These three are an airway's.
  std::optional<double> wall_area_percent;
  std::optional<double> tapering;  ///< The percentage of the diameter that it loses in each mm from the root.
  std::optional<double> supplied_volume;  ///< Of the liver, through this portal branch.
};

struct JunctionMeasures {
  Index node = 0;
  bool is_crossing = false;     ///< Two vessels pass over each other in a 2D image.
  std::vector<Index> branches;  ///< One for each branch end, so their number is the degree.
  std::vector<double> angles;   ///< Between those, pair by pair: 0 and 1, 0 and 2, ..., 1 and 2, ...

  std::optional<Index> parent;
  std::optional<Index> major;  ///< The widest daughter, and the second widest.
  std::optional<Index> minor;
  std::optional<double> angle;        ///< Between those two, or between the vessels that cross.
  std::optional<double> major_angle;  ///< How far each turns from the parent's direction.
  std::optional<double> minor_angle;
  std::optional<double> symmetry_ratio;
  std::optional<double> murray_exponent;
};

enum class FindingKind { stenosis, aneurysm };

std::string_view name(FindingKind kind);

struct Finding {
  /// From this confidence up, a finding is worth a look.
  static constexpr double kConfident = 0.5;

  FindingKind kind = FindingKind::stenosis;
  Index branch = 0;
  double distance = 0;            ///< Along the branch, from its first point.
  Vec3 position;                  ///< The tightest or widest place, or a sac's centre.
  double diameter = 0;            ///< There. 0 in a gap.
  double reference_diameter = 0;  ///< What the healthy vessel would have there.
  double length = 0;              ///< Along the vessel.
  double volume = 0;              ///< Of the lumen that is lost or gained.
  double confidence = 0;          ///< From 0 to 1.
  std::optional<double> neck;     ///< This and the height are a sac's.
  std::optional<double> height;
};

/// The part of a liver that one main portal branch supplies, without those of the main branches below it.
struct Territory {
  Index branch = 0;
  double volume = 0;
};

/// Of both lungs, or of one.
struct LungVolumes {
  double volume = 0;
  double tbv = 0;  ///< Of all vessels, and of those with sections under 5 and 10 square mm.
  double bv5 = 0;
  double bv10 = 0;
};

struct LungMeasures {
  LungVolumes both;
  LungVolumes right;
  LungVolumes left;
};

struct Measures {
  std::vector<BranchMeasures> branches;     ///< In the graph's order.
  std::vector<JunctionMeasures> junctions;  ///< For the nodes of that kind, in the graph's order.
  std::vector<Finding> findings;            ///< The most confident first.
  std::vector<Index> roots;                 ///< The nodes that the trees start from.

  Index ends = 0;
  Index crossings = 0;  ///< The junctions that are crossings.
  Index components = 0;
  Index loops = 0;
  double total_length = 0;
  double total_volume = 0;
  std::optional<double> mean_diameter;
  std::optional<double> mean_tortuosity;
  std::optional<double> fractal_dimension;
  std::optional<double> examined;  ///< The volume, or area, that the two densities refer to.
  std::optional<double> density;   ///< The share of it that the mask fills.
  std::optional<double> length_density;

  // These need the organ, so only an analysis has them.
  std::optional<double> liver_volume;
  std::vector<Territory> territories;
  std::optional<LungMeasures> lung;
};

/// What is left out is taken from the graph's own `roots` and `image`.
struct MeasureOptions {
  /// Each point roots the tree that is nearest to it. Any other tree starts at its widest end.
  std::vector<Vec3> roots;
  /// The vessels on the image's grid. Where neither it nor the graph tells them, `density` and `touches_edge`
  /// are unknown, and the distance between the graph's points stands for the size of a voxel.
  Image mask;
  double examined = 0;  ///< The volume, or area, in which vessels were sought. 0 stands for the mask's grid.
};

/// Works on the context's CPU threads, whatever its device.
Measures measure_graph(const Context& context, const Graph& graph, const MeasureOptions& options = {});

/// The totals of the branches that share a label and a name.
struct LabelMeasures {
  std::optional<Index> label;
  std::string name;
  Index branches = 0;
  double length = 0;
  double volume = 0;
  std::optional<double> mean_diameter;
  double min_diameter = 0;
  double max_diameter = 0;
};

/// By rising label, and then by name. Every branch counts in one, so they add up to the whole graph's.
std::vector<LabelMeasures> measure_labels(const Graph& graph, const Measures& measures);

}  // namespace tubula
