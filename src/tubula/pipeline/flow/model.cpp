#include "tubula/pipeline/flow.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "tubula/compute/overflow.hpp"
#include "tubula/core/disjoint_sets.hpp"
#include "tubula/core/graph_checks.hpp"
#include "tubula/core/message.hpp"
#include "tubula/graph/link/link.hpp"
#include "tubula/graph/measure/hierarchy.hpp"
#include "tubula/graph/measure/tortuosity.hpp"
#include "tubula/pipeline/flow/shapes.hpp"

namespace tubula {
namespace {

constexpr double kLongestExtension = 50;
/// An inlet that is further from its end than this many diameters is worth a warning.
constexpr double kInletDiameters = 5;
/// Each takes over a thousand triangles.
constexpr Index kMostSurfaceBranches = 10'000;

/// Where one vessel passes over another in a 2D image, one of the two gets a node of its own.
Graph uncrossed(Graph graph) {
  constexpr double kHeadingRadii = 4;
  if (graph.dimension != 2) return graph;
  std::vector<Arm> arms;
  for (int arm = 0; arm < 2 * std::ssize(graph.branches); ++arm) {
    const Vec3 ahead = point_along(graph, arm, kHeadingRadii * graph.branches[arm / 2].mean_diameter() / 2);
    arms.push_back({normalized(ahead - graph.nodes[node_of_arm(graph, arm)].position)});
  }
  const Meetings vessels = separate_crossings(graph, meetings_at_nodes(graph), arms, find_crossings(graph));
  graph.nodes.resize(vessels.count());
  for (int arm = 0; arm < std::ssize(arms); ++arm) {
    graph.nodes[vessels.place_of(arm)] = graph.nodes[node_of_arm(graph, arm)];
    graph.branches[arm / 2].nodes[arm % 2] = vessels.place_of(arm);
  }
  return graph;
}

/// Which nodes are joined by the branches that are at least so wide.
DisjointSets trees_of(const Graph& graph, double min_diameter) {
  DisjointSets trees(graph.nodes.size());
  for (const Branch& branch : graph.branches) {
    if (min_diameter == 0 || branch.mean_diameter() >= min_diameter)
      trees.join(branch.nodes[0], branch.nodes[1]);
  }
  return trees;
}

std::vector<Index> inlets_near(const Graph& graph, const std::vector<Vec3>& points,
                               std::vector<std::string>& warnings) {
  const Meetings meetings = meetings_at_nodes(graph);
  DisjointSets trees = trees_of(graph, 0);
  std::vector<Index> inlets;
  for (Vec3 point : points) {
    if (graph.dimension == 2) point.z = 0;
    Index inlet = node_of_arm(graph, arm_at(graph, meetings, point));
    const auto apart = [&](Index node) { return distance(graph.nodes[node].position, point); };
    const auto is_free = [&](Index node) { return meetings.at(node).size() == 1; };
    const int tree = trees.find(inlet);
    const bool is_on_end = is_free(inlet);
    for (Index node = 0; !is_on_end && node < meetings.count(); ++node) {
      if (is_free(node) && trees.find(node) == tree && (!is_free(inlet) || apart(node) < apart(inlet)))
        inlet = node;
    }
    if (!is_free(inlet)) throw input_error("the vessels at <inlet> have no free end; pick another tree");
    if (!inlets.empty() && trees.find(inlets[0]) != tree)
      throw input_error("the points of <inlet> lie on trees that are not connected; give those of one tree");
    if (apart(inlet) > kInletDiameters * graph.branches[meetings.at(inlet)[0] / 2].mean_diameter()) {
      warnings.push_back(fmt::format(
          "the inlet is the end at node {}, {:.1f} mm from the point that was given; points are in LPS",
          inlet, apart(inlet)));
    }
    if (std::ranges::count(inlets, inlet) == 0) inlets.push_back(inlet);
  }
  return inlets;
}

/// The longest tree's given roots that are free ends, or else its widest end, as its tables have it.
std::vector<Index> usual_inlets(const Graph& graph) {
  DisjointSets trees = trees_of(graph, 0);
  std::vector<double> lengths(graph.nodes.size());
  for (const Branch& branch : graph.branches) lengths[trees.find(branch.nodes[0])] += branch.length();
  const Index longest = std::ranges::max_element(lengths) - lengths.begin();
  const Meetings meetings = meetings_at_nodes(graph);
  const auto can_feed = [&](Index node) {
    return meetings.at(node).size() == 1 && trees.find(node) == longest;
  };
  std::vector<Index> inlets;
  for (const Vec3& root : graph.roots) {
    const Index node = node_of_arm(graph, arm_at(graph, meetings, root));
    if (can_feed(node) && std::ranges::count(inlets, node) == 0) inlets.push_back(node);
  }
  if (!inlets.empty()) return inlets;
  Profile profile;
  double widest = -1;
  for (int arm = 0; arm < 2 * std::ssize(graph.branches); ++arm) {
    if (!can_feed(node_of_arm(graph, arm))) continue;
    profile.assign(graph.branches[arm / 2]);
    const double diameter = profile.diameter_near(arm % 2);
    if (diameter > widest) inlets = {node_of_arm(graph, arm)};
    widest = std::max(widest, diameter);
  }
  if (inlets.empty()) throw input_error("the longest tree has no free end; pick another with <inlet>");
  return inlets;
}

std::vector<Index> branches_fed_by(const Graph& graph, const std::vector<Index>& inlets,
                                   double min_diameter) {
  DisjointSets trees = trees_of(graph, min_diameter);
  std::vector<Index> ids;
  for (Index id = 0; id < std::ssize(graph.branches); ++id) {
    const Branch& branch = graph.branches[id];
    if (trees.find(branch.nodes[0]) == trees.find(inlets[0]) &&
        (min_diameter == 0 || branch.mean_diameter() >= min_diameter))
      ids.push_back(id);
  }
  if (ids.empty() ||
      !std::ranges::all_of(inlets, [&](Index inlet) { return trees.find(inlet) == trees.find(inlets[0]); }))
    throw input_error("<min_diameter> {} cuts an inlet off from the tree; give a smaller one", min_diameter);
  return ids;
}

/// The wall, and a face for each free end.
std::vector<ModelFace> faces_of(const FlowModel& model, const std::vector<Index>& inlets) {
  const Meetings meetings = meetings_at_nodes(model.tree);
  std::vector<std::pair<double, Index>> outlets;
  for (Index node = 0; node < meetings.count(); ++node) {
    if (meetings.at(node).size() == 1 && std::ranges::count(inlets, node) == 0)
      outlets.emplace_back(-model.tree.branches[meetings.at(node)[0] / 2].mean_diameter(), node);
  }
  if (outlets.empty()) throw input_error("the tree has no end but its inlet, so nothing can flow through it");
  std::ranges::sort(outlets);
  std::vector<ModelFace> faces{{.name = "wall"}};
  const auto add = [&](FaceKind kind, Index node) {
    faces.push_back(
        {kind, fmt::format("{}_{}", name(kind), model.branch_ids[meetings.at(node)[0] / 2]), node});
  };
  for (const Index inlet : inlets) add(FaceKind::inlet, inlet);
  for (const auto& outlet : outlets) add(FaceKind::outlet, outlet.second);
  return faces;
}

std::vector<Index> nodes_of(const std::vector<ModelFace>& faces, FaceKind kind) {
  std::vector<Index> nodes;
  for (const ModelFace& face : faces) {
    if (face.kind == kind) nodes.push_back(face.node);
  }
  return nodes;
}

void measure_wall(FlowModel& model) {
  ModelFace& wall = model.faces[0];
  for (std::size_t i = 0; i < model.face_ids.size(); ++i) {
    if (model.face_ids[i] != 1) continue;
    const auto corner = [&](int k) {
      return model.surface.vertices[model.surface.triangles[i][k]].as<double>();
    };
    const double area = norm(cross(corner(1) - corner(0), corner(2) - corner(0))) / 2;
    wall.area += area;
    wall.centre += (corner(0) + corner(1) + corner(2)) * (area / 3);
  }
  wall.centre = wall.centre / wall.area;
}

/// Gives the faces their geometry, and drops those of the ends that stay closed.
void add_surface(const Context& host, const VesselShape& shape, double extension, FlowModel& model) {
  std::vector<Index> ends;
  for (const ModelFace& face : std::span(model.faces).subspan(1)) ends.push_back(face.node);
  VesselSurface surface = vessel_surface(host, shape, ends, extension);
  if (surface.pieces != 1)
    throw input_error("the tree's branches do not meet at their nodes, so it has no single surface");

  std::vector<ModelFace> faces{model.faces[0]};
  std::vector<std::int32_t> ids;
  std::vector<std::string> closed;
  for (std::size_t end = 0; end < ends.size(); ++end) {
    const ModelFace& face = model.faces[end + 1];
    if (const std::optional<Cap>& cap = surface.caps[end]) {
      faces.push_back({face.kind, face.name, face.node, cap->centre, cap->normal, cap->area, cap->extension});
    } else if (face.kind == FaceKind::inlet) {
      throw input_error(
          "{} cannot be opened, as a sac or another vessel is in the way; pick another end with <inlet>",
          face.name);
    } else {
      closed.push_back(face.name.substr(face.name.find('_') + 1));
    }
    ids.push_back(static_cast<std::int32_t>(faces.size()));
  }
  model.faces = std::move(faces);
  if (model.faces.back().kind != FaceKind::outlet)
    throw input_error("no outlet can be opened; for the network alone, give <surface=false>");
  for (const std::int32_t cap : surface.caps_of_triangles)
    model.face_ids.push_back(cap == VesselSurface::kWall ? 1 : ids[cap]);
  model.surface = std::move(surface.mesh);
  model.handles = surface.handles;
  measure_wall(model);

  if (!closed.empty()) {
    model.warnings.push_back(fmt::format(
        "a sac or another vessel is in the way, so these branches stay closed and carry no flow: {}",
        fmt::join(closed, ", ")));
  }
  if (const Index extra = model.handles - loops_in(model.tree); extra > 0)
    model.warnings.push_back(fmt::format(
        "centerlines run through each other, so the surface has {} more handles than the tree has loops",
        extra));
  const Index widened = std::ranges::count_if(model.tree.branches, [&](const Branch& branch) {
    return branch.mean_diameter() < 2 * surface.least_radius;
  });
  if (widened > 0) {
    model.warnings.push_back(
        worded("the surface widens {} of the branches to {:.3g} mm, the least that it can have; "
               "<min_diameter> leaves them out",
               widened, 2 * surface.least_radius));
  }
}

void check_flow_request(const Graph& graph, const FlowOptions& options) {
  check(options.conditions);
  check_consistent(graph);
  if (!(options.min_diameter >= 0)) throw usage_error("<min_diameter> cannot be negative");
  if (!(options.extension >= 0 && options.extension <= kLongestExtension))
    throw usage_error("<extension> cannot be {}; keep it between 0 and {}", options.extension,
                      kLongestExtension);
  if (!options.surface && !options.scan.empty())
    throw usage_error("<scan> only places the surface; leave it out with <surface=false>");
  if (graph.branches.empty()) throw input_error("the result has no vessels");
  for (const Branch& branch : graph.branches) {
    if (!std::isfinite(branch.length() + branch.mean_diameter()))
      throw usage_error("the graph holds a number that is not finite");
  }
  if (graph.units != Units::mm)
    throw input_error(
        "flow needs lengths in mm, but the result is in pixels; measure the image again with <spacing>");
  if (options.surface && graph.dimension == 2)
    throw input_error("vessels in a 2D image have no surface; for the network alone, give <surface=false>");
}

}  // namespace

std::string_view name(FaceKind kind) {
  return std::array{"wall", "inlet", "outlet"}.at(static_cast<std::size_t>(kind));
}

FlowModel flow_model(const Context& context, const Analysis& analysis, const FlowOptions& options) {
  check_flow_request(analysis.graph, options);
  const Graph graph = uncrossed(analysis.graph);
  FlowModel model{.conditions = options.conditions};
  const std::vector<Index> inlets =
      options.inlets.empty() ? usual_inlets(graph) : inlets_near(graph, options.inlets, model.warnings);
  model.branch_ids = branches_fed_by(graph, inlets, options.min_diameter);
  model.tree = with_only(graph, model.branch_ids);
  model.faces = faces_of(model, inlets);
  if (options.surface) {
    if (std::ssize(model.branch_ids) > kMostSurfaceBranches) {
      throw resource_error(
          "the tree has {} branches, and a surface at most {}; give <min_diameter>, or <surface=false>",
          model.branch_ids.size(), kMostSurfaceBranches);
    }
    require_remeshing();
    const Context host = host_context(context);
    const VesselShape shape =
        shape_of(host, analysis, model.tree, options.scan.empty() ? Image() : to_host(context, options.scan));
    if (analysis.mask.empty()) model.warnings.emplace_back(kWithoutMask);
    add_surface(host, shape, options.extension, model);
  }
  model.network = solve_flow(model.tree, inlets, nodes_of(model.faces, FaceKind::outlet), options.conditions);
  return model;
}

}  // namespace tubula
