#include "tubula/graph/measures.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "tubula/compute/parallel.hpp"
#include "tubula/core/disjoint_sets.hpp"
#include "tubula/core/graph_checks.hpp"
#include "tubula/core/message.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/graph/lesions/lesions.hpp"
#include "tubula/graph/link/link.hpp"
#include "tubula/graph/measure/hierarchy.hpp"
#include "tubula/graph/measure/image_record.hpp"
#include "tubula/graph/measure/tortuosity.hpp"

namespace tubula {
namespace {

constexpr Index kBranchesPerTask = 12;

void check(const Graph& graph, const std::vector<Vec3>& roots, const ImageRecord& image) {
  check_consistent(graph);
  if (!std::ranges::all_of(roots, [](const Vec3& root) { return norm(root) < 1e12; }))
    throw usage_error("a root is not a finite point; correct it, or leave it out");
  if (!(image.examined >= 0 && std::isfinite(image.examined)))
    throw usage_error("the examined size cannot be {}; give 0 or more", image.examined);
  const Geometry& grid = image.grid;
  if (grid.voxel_count() == 0 || graph.branches.empty()) return;
  if (grid.dimension() != graph.dimension || grid.units != graph.units) {
    throw input_error("the graph is {}D in {} but the mask is {}D in {}; give the graph's own mask",
                      graph.dimension, name(graph.units), grid.dimension(), name(grid.units));
  }
}

Resolution resolution_of(const Geometry& grid) {
  Resolution resolution{.voxel = grid.finest_spacing()};
  // Thick slices blur an outline more than they roughen it.
  resolution.outline_step = std::min(grid.coarsest_spacing(), 1.5 * resolution.voxel);
  for (int axis = 0; axis < grid.dimension(); ++axis)
    resolution.to_voxels[axis] = grid.direction[axis] / grid.spacing[axis];
  return resolution;
}

/// This library leaves a voxel between points. Other graphs may leave much more along straight stretches.
Resolution resolution_of(const Graph& graph) {
  double length = 0;
  double steps = 0;
  double width = 0;
  for (const Branch& branch : graph.branches) {
    length += branch.length();
    width += branch.length() * branch.mean_diameter();
    steps += static_cast<double>(branch.points.size() - 1);
  }
  const double voxel = length > 0 ? std::min(length / steps, width > 0 ? width / length : HUGE_VAL) : 1;
  return resolution_of(Geometry{.spacing = {voxel, voxel, voxel}});
}

/// A large photograph, or an upsampled mask, is traced on a coarser grid, which sets its jitter.
Resolution resolution_of(const Graph& graph, const Geometry& grid) {
  if (grid.voxel_count() == 0) return resolution_of(graph);
  if (graph.branches.empty()) return resolution_of(grid);
  // A branch's points are evenly spaced, so one step of each tells.
  double step = 0;
  double width = 0;
  for (const Branch& branch : graph.branches) {
    const std::size_t middle = (branch.points.size() - 1) / 2;
    step += distance(branch.points[middle], branch.points[std::min(middle + 1, branch.points.size() - 1)]);
    width += 2 * branch.radii[middle];
  }
  const double voxel = std::min(step, width) / static_cast<double>(graph.branches.size());
  const bool is_coarser =
      voxel > (graph.dimension == 2 ? 1.1 * grid.coarsest_spacing() : 1.2 * grid.finest_spacing());
  Geometry traced = grid;
  if (is_coarser) traced.spacing = grid.spacing * (voxel / grid.finest_spacing());
  return resolution_of(is_coarser && graph.dimension == 2 ? Geometry{.spacing = {voxel, voxel, voxel}}
                                                          : traced);
}

/// Whether the vessel's wall reaches the outermost voxels anywhere.
bool touches_edge(const Profile& profile, double greatest_radius, const Geometry& grid) {
  const Branch& branch = profile.branch();
  double safe_until = 0;
  for (std::size_t i = 0; i < branch.points.size(); ++i) {
    if (profile.along()[i] < safe_until) continue;
    double clearance = HUGE_VAL;
    for (int axis = 0; axis < grid.dimension(); ++axis) {
      const double place = dot(branch.points[i] - grid.origin, grid.direction[axis]);
      const double last = static_cast<double>(grid.size[axis] - 1) * grid.spacing[axis];
      clearance = std::min({clearance, place, last - place});
    }
    if (clearance <= branch.radii[i]) return true;
    safe_until = profile.along()[i] + clearance - greatest_radius;
  }
  return false;
}

/// Fills in what each of some branches shows by itself, and their arms.
void measure_branches(const Graph& graph, Index begin, Index end, const Geometry& grid,
                      const Resolution& resolution, std::vector<Arm>& arms, Measures& measures) {
  Profile profile;
  SimplifiedCurve curve(resolution);
  for (Index id = begin; id < end; ++id) {
    const Branch& branch = graph.branches[id];
    BranchMeasures& result = measures.branches[id];
    profile.assign(branch);
    profile.measure_calibre(result);
    result.length = profile.length();
    if (!std::isfinite(result.volume + result.mean_diameter + norm(branch.points[0])))
      throw usage_error("branch {} holds a number that is not finite", id);
    result.chord = distance(branch.points.front(), branch.points.back());
    if (branch.nodes[0] != branch.nodes[1] && result.chord > 0)
      result.tortuosity = result.length / result.chord;
    curve.assign(profile, result.mean_diameter);
    curve.measure_bends(graph.dimension, result);
    if (grid.voxel_count() > 0) result.touches_edge = touches_edge(profile, result.max_diameter / 2, grid);
    for (const int side : {0, 1})
      arms[2 * id + side] = {curve.direction(side), profile.diameter_near(side), id};
  }
}

void measure_tree(const Graph& graph, const std::vector<Arm>& arms, const std::vector<Vec3>& roots,
                  Measures& measures) {
  const Meetings nodes = meetings_at_nodes(graph);
  const std::vector<bool> crossings = find_crossings(graph);
  const Meetings vessels = separate_crossings(graph, nodes, arms, crossings);
  const std::vector<int> inlets = orient(graph, vessels, arms, roots, measures);
  measures.junctions.reserve(std::ranges::count(graph.nodes, NodeKind::junction, &Node::kind));
  for (Index node = 0; node < nodes.count(); ++node) {
    if (graph.nodes[node].kind == NodeKind::end) ++measures.ends;
    if (graph.nodes[node].kind != NodeKind::junction) continue;
    if (crossings[node]) ++measures.crossings;
    measures.junctions.push_back(crossings[node]
                                     ? measure_crossing(node, nodes.at(node), vessels, arms)
                                     : measure_branching(node, nodes.at(node), inlets[node], arms));
  }
}

/// Junctions, roots and generations are those of the whole vessels, wherever their labels change.
void measure_tree_across_borders(const Context& context, const Graph& graph, const Chained& vessels,
                                 const Resolution& resolution, const std::vector<Vec3>& roots,
                                 Measures& measures) {
  const std::vector<Chain>& chains = vessels.chains;
  std::vector<BranchMeasures> pieces =
      std::exchange(measures.branches, std::vector<BranchMeasures>(chains.size()));
  std::vector<Arm> arms(2 * chains.size());
  parallel_for(context, std::ssize(chains), kBranchesPerTask, [&](Index begin, Index end) {
    measure_branches(vessels.graph, begin, end, {}, resolution, arms, measures);
  });
  for (std::size_t id = 0; id < chains.size(); ++id) {
    arms[2 * id].branch = chains[id].front() / 2;
    arms[2 * id + 1].branch = chains[id].back() / 2;
  }
  measure_tree(vessels.graph, arms, roots, measures);

  const auto upstream_side = [&](Index id) {
    return measures.branches[id].upstream_node == vessels.graph.branches[id].nodes[0] ? 0 : 1;
  };
  for (Index id = 0; id < std::ssize(chains); ++id) {
    const BranchMeasures& vessel = measures.branches[id];
    std::optional<Index> parent;
    if (vessel.parent) parent = arms[2 * *vessel.parent + 1 - upstream_side(*vessel.parent)].branch;
    Chain chain = chains[id];
    if (upstream_side(id) == 1) std::ranges::reverse(chain);
    for (const int arm : chain) {
      BranchMeasures& piece = pieces[arm / 2];
      piece.upstream_node = node_of_arm(graph, arm ^ upstream_side(id));
      piece.parent = std::exchange(parent, arm / 2);
      piece.generation = vessel.generation;
      piece.strahler_order = vessel.strahler_order;
    }
  }
  measures.branches = std::move(pieces);
}

/// Numbers the components, the longest first, and counts the loops.
void measure_components(const Graph& graph, Measures& measures) {
  DisjointSets pieces(graph.nodes.size());
  const auto piece_of = [&](std::size_t id, int side) {
    return pieces.find(static_cast<int>(graph.branches[id].nodes[side]));
  };
  for (std::size_t id = 0; id < graph.branches.size(); ++id) {
    if (piece_of(id, 0) == piece_of(id, 1)) ++measures.loops;
    pieces.join(piece_of(id, 0), piece_of(id, 1));
  }
  std::vector<double> lengths(graph.nodes.size(), -1);
  std::vector<int> ranking;
  for (std::size_t id = 0; id < graph.branches.size(); ++id) {
    double& length = lengths[piece_of(id, 0)];
    if (length < 0) ranking.push_back(piece_of(id, 0));
    length = std::max(length, 0.0) + measures.branches[id].length;
  }
  std::ranges::sort(ranking, {}, [&](int piece) { return std::pair(-lengths[piece], piece); });
  std::vector<Index> numbers(graph.nodes.size());
  for (const int piece : ranking) numbers[piece] = measures.components++;
  for (std::size_t id = 0; id < graph.branches.size(); ++id)
    measures.branches[id].component = numbers[piece_of(id, 0)];
}

/// The slope of a line through the diameters, away from the junctions that widen them.
std::optional<double> tapering_of(const Branch& branch, const BranchMeasures& own) {
  constexpr int kLeastPoints = 5;
  std::vector<std::pair<double, double>> radii;
  double along = 0;
  for (std::size_t i = 1; i < branch.points.size(); ++i) {
    along += distance(branch.points[i - 1], branch.points[i]);
    if (std::min(along, own.length - along) > own.mean_diameter / 2)
      radii.emplace_back(along - own.length / 2, branch.radii[i]);
  }
  if (std::ssize(radii) < kLeastPoints) return std::nullopt;
  double spread = 0;
  double slope = 0;
  double mean = 0;
  for (const auto& entry : radii) mean += entry.second / static_cast<double>(radii.size());
  for (const auto& [place, radius] : radii) {
    spread += place * place;
    slope += place * (radius - mean);
  }
  if (spread * mean <= 0) return std::nullopt;
  return (own.upstream_node == branch.nodes[0] ? -100 : 100) * slope / spread / mean;
}

void measure_bronchi(const Graph& graph, Measures& measures) {
  for (std::size_t id = 0; id < graph.branches.size(); ++id) {
    const Branch& branch = graph.branches[id];
    BranchMeasures& own = measures.branches[id];
    own.tapering = tapering_of(branch, own);
    double thickness = 0;
    for (const double value : branch.wall_thicknesses) thickness += value;
    if (thickness == 0) continue;
    own.wall_thickness = thickness / static_cast<double>(branch.wall_thicknesses.size());
    const double lumen_share = own.mean_diameter / (own.mean_diameter + 2 * *own.wall_thickness);
    own.wall_area_percent = 100 * (1 - lumen_share * lumen_share);
  }
}

void add_up(Measures& measures) {
  double diameters = 0;
  double open_length = 0;
  double tortuosities = 0;
  for (const BranchMeasures& branch : measures.branches) {
    measures.total_length += branch.length;
    measures.total_volume += branch.volume;
    diameters += branch.length * branch.mean_diameter;
    if (!branch.tortuosity) continue;
    open_length += branch.length;
    tortuosities += branch.length * *branch.tortuosity;
  }
  if (measures.total_length > 0) measures.mean_diameter = diameters / measures.total_length;
  if (open_length > 0) measures.mean_tortuosity = tortuosities / open_length;
}

void measure_density(const ImageRecord& image, Measures& measures) {
  if (image.examined == 0) return;
  measures.examined = image.examined;
  measures.length_density = measures.total_length / image.examined;
  if (image.mask_voxels)
    measures.density = voxel_size(image.grid) * static_cast<double>(*image.mask_voxels) / image.examined;
}

}  // namespace

Measures measure_graph(const Context& context, const Graph& graph, const MeasureOptions& options) {
  const std::vector<Vec3>& roots = options.roots.empty() ? graph.roots : options.roots;
  ImageRecord image =
      has_grid(options.mask) ? record_of(context, options.mask, 0) : graph.image.value_or(ImageRecord());
  if (options.examined != 0) image.examined = options.examined;
  check(graph, roots, image);
  const Resolution resolution = resolution_of(graph, image.grid);
  Measures measures;
  const Index count = std::ssize(graph.branches);
  measures.branches.resize(count);
  std::vector<Arm> arms(2 * count);
  // One loop for all that is independent, since waking the threads costs as much as a small graph does.
  parallel_for(context, 1 + divide_up(count, kBranchesPerTask), 1, [&](Index task, Index) {
    if (task == 0) {
      measures.fractal_dimension = box_dimension(graph, resolution.voxel);
    } else {
      measure_branches(graph, (task - 1) * kBranchesPerTask, std::min(task * kBranchesPerTask, count),
                       image.grid, resolution, arms, measures);
    }
  });
  if (std::ranges::count(graph.nodes, NodeKind::border, &Node::kind) == 0) {
    measure_tree(graph, arms, roots, measures);
  } else {
    measure_tree_across_borders(context, graph, chain_through(graph, borders_between(graph, roots)),
                                resolution, roots, measures);
  }
  measure_components(graph, measures);
  find_lesions(context, graph, resolution.outline_step, measures);
  if (graph.anatomy == Anatomy::airway) measure_bronchi(graph, measures);
  add_up(measures);
  measure_density(image, measures);
  return measures;
}

std::vector<LabelMeasures> measure_labels(const Graph& graph, const Measures& measures) {
  std::map<std::pair<std::optional<Index>, std::string_view>, LabelMeasures> groups;
  for (std::size_t id = 0; id < graph.branches.size(); ++id) {
    const Branch& branch = graph.branches[id];
    const BranchMeasures& own = measures.branches.at(id);
    LabelMeasures& group = groups[{branch.label, branch.name}];
    if (group.branches == 0)
      group = {.label = branch.label, .name = branch.name, .min_diameter = own.min_diameter};
    ++group.branches;
    group.length += own.length;
    group.volume += own.volume;
    group.min_diameter = std::min(group.min_diameter, own.min_diameter);
    group.max_diameter = std::max(group.max_diameter, own.max_diameter);
    if (own.length == 0) continue;
    const double mean = group.mean_diameter.value_or(0);
    group.mean_diameter = mean + (own.mean_diameter - mean) * (own.length / group.length);
  }
  std::vector<LabelMeasures> labels;
  labels.reserve(groups.size());
  for (auto& entry : groups) labels.push_back(std::move(entry.second));
  return labels;
}

}  // namespace tubula
