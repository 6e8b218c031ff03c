#include "tubula/graph/measures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "tubula/compute/parallel.hpp"
#include "tubula/core/disjoint_sets.hpp"
#include "tubula/core/error.hpp"
#include "tubula/core/graph_checks.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/convert.hpp"
#include "tubula/filters/count_set.hpp"
#include "tubula/graph/box_dimension.hpp"
#include "tubula/graph/course.hpp"
#include "tubula/graph/crossings.hpp"
#include "tubula/graph/findings.hpp"
#include "tubula/graph/junction_measures.hpp"

namespace tubula {
namespace {

constexpr Index kBranchesPerTask = 12;

/// A mask that went through in blocks has a grid, but no voxels.
bool has_grid(const Image& mask) {
  return mask.geometry().voxel_count() > 0;
}

void check(const Graph& graph, const MeasureOptions& options) {
  check_consistent(graph);
  if (!std::ranges::all_of(options.roots, [](const Vec3& root) { return std::isfinite(norm(root)); }))
    throw Error(ErrorKind::usage, "a root is not a finite point; correct it, or leave it out");
  if (!(options.examined >= 0 && std::isfinite(options.examined)))
    throw Error(ErrorKind::usage,
                fmt::format("the examined size cannot be {}; give 0 or more", options.examined));
  if (!has_grid(options.mask) || graph.branches.empty()) return;
  const Geometry& grid = options.mask.geometry();
  if (grid.dimension() != graph.dimension || grid.units != graph.units) {
    throw Error(ErrorKind::input,
                fmt::format("the graph is {}D in {} but the mask is {}D in {}; give the graph's own mask",
                            graph.dimension, name(graph.units), grid.dimension(), name(grid.units)));
  }
}

Resolution resolution_of(const Geometry& grid) {
  Resolution resolution{.voxel = grid.finest_spacing()};
  // Thick slices blur an outline more than they roughen it.
  resolution.grain = std::min(grid.coarsest_spacing(), 1.5 * resolution.voxel);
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

/// A large photograph is traced on a coarser grid than its own, and its jitter is of that size.
Resolution resolution_of(const Graph& graph, const Image& mask) {
  if (!has_grid(mask)) return resolution_of(graph);
  const Geometry& grid = mask.geometry();
  if (graph.dimension == 3 || graph.branches.empty()) return resolution_of(grid);
  // A branch's points are evenly spaced, so one step of each tells.
  double step = 0;
  double width = 0;
  for (const Branch& branch : graph.branches) {
    const std::size_t middle = (branch.points.size() - 1) / 2;
    step += distance(branch.points[middle], branch.points[std::min(middle + 1, branch.points.size() - 1)]);
    width += 2 * branch.radii[middle];
  }
  const double voxel = std::min(step, width) / static_cast<double>(graph.branches.size());
  const bool is_coarser = voxel > 1.1 * grid.coarsest_spacing();
  return resolution_of(is_coarser ? Geometry{.spacing = {voxel, voxel, voxel}} : grid);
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
void measure_branches(const Graph& graph, Index begin, Index end, const Image& mask,
                      const Resolution& resolution, std::vector<Arm>& arms, Measures& measures) {
  Profile profile;
  Course course(resolution);
  for (Index id = begin; id < end; ++id) {
    const Branch& branch = graph.branches[id];
    BranchMeasures& result = measures.branches[id];
    profile.assign(branch);
    profile.measure_calibre(result);
    result.length = profile.length();
    if (!std::isfinite(result.volume + result.mean_diameter + norm(branch.points[0])))
      throw Error(ErrorKind::usage, fmt::format("branch {} holds a number that is not finite", id));
    result.chord = distance(branch.points.front(), branch.points.back());
    if (branch.nodes[0] != branch.nodes[1] && result.chord > 0)
      result.tortuosity = result.length / result.chord;
    course.assign(profile, result.mean_diameter);
    course.measure_bends(graph.dimension, result);
    if (has_grid(mask)) result.touches_edge = touches_edge(profile, result.max_diameter / 2, mask.geometry());
    for (const int side : {0, 1}) arms[2 * id + side] = {course.direction(side), profile.diameter_near(side)};
  }
}

void measure_tree(const Graph& graph, const std::vector<Arm>& arms, const std::vector<Vec3>& roots,
                  Measures& measures) {
  std::vector<int> places(arms.size());
  for (int arm = 0; arm < std::ssize(arms); ++arm) places[arm] = static_cast<int>(node_of_arm(graph, arm));
  const Meetings nodes(std::move(places), static_cast<int>(graph.nodes.size()));
  const std::vector<bool> crossings = find_crossings(graph);
  const Meetings vessels = untangle(nodes, arms, crossings);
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

void measure_density(const Context& context, const MeasureOptions& options, Measures& measures) {
  double examined = options.examined;
  const Geometry& grid = options.mask.geometry();
  const double voxel = grid.spacing.x * grid.spacing.y * (grid.dimension() == 3 ? grid.spacing.z : 1);
  if (examined == 0) examined = voxel * static_cast<double>(grid.voxel_count());
  if (!options.mask.empty()) {
    const Image& given = options.mask;
    const bool is_bytes = given.type() == PixelType::uint8 && given.channels() == 1;
    measures.density = voxel *
                       static_cast<double>(
                           count_set(context, to_host(context, is_bytes ? given : to_mask(context, given)))) /
                       examined;
  }
  if (examined == 0) return;
  measures.examined = examined;
  measures.length_density = measures.total_length / examined;
}

}  // namespace

Measures measure_graph(const Context& context, const Graph& graph, const MeasureOptions& options) {
  check(graph, options);
  const Resolution resolution = resolution_of(graph, options.mask);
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
                       options.mask, resolution, arms, measures);
    }
  });
  measure_tree(graph, arms, options.roots, measures);
  measure_components(graph, measures);
  find_lesions(context, graph, resolution.grain, measures);
  add_up(measures);
  measure_density(context, options, measures);
  return measures;
}

}  // namespace tubula
