#include "tubula/graph/edit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "tubula/core/graph_checks.hpp"
#include "tubula/core/message.hpp"
#include "tubula/core/tube_segment.hpp"
#include "tubula/filters/segment_index.hpp"
#include "tubula/graph/edit/draft.hpp"
#include "tubula/graph/edit/route.hpp"
#include "tubula/graph/measure/hierarchy.hpp"

namespace tubula {
namespace {

void check_edits(const Graph& graph, const Edits& edits) {
  const auto refuse = [](const Message& message) { throw Error(ErrorKind::usage, message); };
  const Index count = std::ssize(graph.branches);
  std::vector<bool> deleted(count);
  const auto check_id = [&](Index id, std::string_view verb) {
    if (id < 0 || id >= count) {
      refuse(fmt::format("there is no branch {} to {}; {}", id, verb,
                         count == 0 ? "the graph has none" : fmt::format("ids run from 0 to {}", count - 1)));
    }
    if (deleted[id] && verb != "delete")
      refuse(fmt::format(
          "branch {} is deleted, so there is nothing to {}; all ids are those from before the edit", id,
          verb));
  };
  for (const Index id : edits.deletions) {
    check_id(id, "delete");
    deleted[id] = true;
  }
  for (const auto& [first, second] : edits.joins) {
    for (const Index id : {first, second}) check_id(id, "join");
    if (first == second)
      refuse(fmt::format("branch {} cannot be joined to itself; give two branches", first));
  }
  for (const auto& entry : edits.names) check_id(entry.first, "name");
  if (edits.path.size() == 1)
    refuse(worded("<path> needs two points or more: its start, and where it leads"));
  if (!edits.path.empty() && !edits.subtree.empty())
    refuse(worded("<path> and <subtree> each choose all that is kept; give one"));
}

/// The nodes that `measure_graph` starts from for these points.
std::vector<Index> nodes_of_roots(const Graph& graph, const std::vector<Vec3>& roots) {
  std::vector<Index> nodes;
  if (roots.empty() || graph.branches.empty()) return nodes;
  const Graph vessels = chain_through(graph, borders_between(graph, roots)).graph;
  const Meetings meetings = meetings_at_nodes(vessels);
  for (const Vec3& root : roots) nodes.push_back(node_of_arm(vessels, arm_at(vessels, meetings, root)));
  return nodes;
}

Draft draft_of(const Graph& graph) {
  return {graph, nodes_of_roots(graph, graph.roots)};
}

/// An earlier root stays unless the new ones reach it.
void reroot(const Context& context, Graph& graph, const std::vector<Vec3>& roots) {
  if (roots.empty()) return;
  const Draft draft(graph, {});
  for (const Vec3& root : roots) draft.locate(root, "root");
  const std::vector<Vec3> earlier = std::exchange(graph.roots, roots);
  if (earlier.empty()) return;
  const Measures measures = measure_graph(context, graph);
  const std::vector<Index> sources = nodes_of_roots(graph, roots);
  for (const Vec3& root : earlier) {
    const BranchMeasures* top = &measures.branches[draft.locate(root, "root").piece];
    while (top->parent) top = &measures.branches[*top->parent];
    if (std::ranges::count(sources, top->upstream_node) == 0) graph.roots.push_back(root);
  }
}

std::vector<Index> nodes_at(Draft& draft, const std::vector<Vec3>& points, std::string_view role) {
  std::vector<Index> nodes;
  nodes.reserve(points.size());
  for (const Vec3& point : points) nodes.push_back(draft.node_at(draft.locate(point, role)));
  return nodes;
}

void keep_only(Draft& draft, const std::vector<bool>& kept) {
  for (Index piece = 0; piece < std::ssize(kept); ++piece) {
    if (!kept[piece]) draft.remove(piece);
  }
}

Graph path_of(const Graph& graph, const std::vector<Vec3>& points) {
  Draft draft = draft_of(graph);
  const std::vector<Index> nodes = nodes_at(draft, points, "path's point");
  const std::vector<Arrival> arrivals = shortest_ways(draft.graph(), {{nodes[0], 0}});
  std::vector<bool> kept(draft.graph().branches.size());
  for (std::size_t i = 1; i < nodes.size(); ++i) {
    if (arrivals[nodes[i]].arm < 0) {
      throw usage_error("no path leads from {} to {}; {}", point_text(points[0], graph.dimension),
                        point_text(points[i], graph.dimension),
                        nodes[i] == nodes[0] ? "give points that are further apart"
                                             : "they are not connected, so join their branches first");
    }
    for (int arm = arrivals[nodes[i]].arm; arm >= 0; arm = arrivals[node_of_arm(draft.graph(), arm ^ 1)].arm)
      kept[arm / 2] = true;
  }
  keep_only(draft, kept);
  if (!draft.has_root()) draft.root_only_at(nodes[0]);
  return draft.finish();
}

Graph subtree_of(const Context& context, const Graph& graph, const std::vector<Vec3>& points) {
  const Measures measures = measure_graph(context, graph);
  Draft draft = draft_of(graph);
  const std::vector<Index> nodes = nodes_at(draft, points, "subtree's point");
  const Meetings meetings = meetings_at_nodes(draft.graph());
  std::vector<bool> kept(draft.graph().branches.size());
  std::vector<bool> reached(meetings.count());
  std::vector<std::pair<Index, std::optional<Index>>> waiting{{nodes[0], {}}};
  while (!waiting.empty()) {
    const auto [node, feeder] = waiting.back();
    waiting.pop_back();
    reached[node] = true;
    if (feeder && std::ranges::count(nodes, node) > 0) continue;
    for (const int arm : meetings.at(node)) {
      const Index id = draft.origin(arm / 2);
      const BranchMeasures& branch = measures.branches[id];
      const int upstream_side = branch.upstream_node == graph.branches[id].nodes[0] ? 0 : 1;
      const bool is_fed = !feeder || feeder == id || feeder == branch.parent;
      if (kept[arm / 2] || arm % 2 != upstream_side || !is_fed) continue;
      kept[arm / 2] = true;
      waiting.emplace_back(node_of_arm(draft.graph(), arm ^ 1), id);
    }
  }
  const std::string start = point_text(points[0], graph.dimension);
  const Message advice = worded("if the tree starts elsewhere, give that point with <roots>");
  if (std::ranges::count(kept, true) == 0)
    throw usage_error("nothing is downstream of {}; {}", start, advice);
  for (std::size_t i = 1; i < nodes.size(); ++i) {
    if (reached[nodes[i]] && nodes[i] != nodes[0]) continue;
    throw usage_error("{} is not in the subtree that starts at {}; {}",
                      point_text(points[i], graph.dimension), start, advice);
  }
  keep_only(draft, kept);
  draft.root_only_at(nodes[0]);
  return draft.finish();
}

/// A sac stays if the axis that was nearest to its base does.
std::vector<Sac> sacs_left(const Graph& before, const Graph& after) {
  if (before.sacs.empty()) return {};
  const std::vector<TubeSegment> old_axes = segments_of(before);
  const std::vector<TubeSegment> new_axes = segments_of(after);
  if (old_axes.empty() || new_axes.empty()) return {};
  const SegmentIndex old_index(old_axes);
  const SegmentIndex new_index(new_axes);
  std::vector<Sac> sacs = before.sacs;
  std::erase_if(sacs, [&](const Sac& sac) {
    return new_index.nearest(sac.base).distance > old_index.nearest(sac.base).distance + kStoredPrecision;
  });
  return sacs;
}

}  // namespace

Graph edit_graph(const Context& context, const Graph& graph, const Edits& edits) {
  check_consistent(graph);
  check_edits(graph, edits);
  Draft draft = draft_of(graph);
  for (const Index id : edits.deletions) draft.remove(id);
  for (const auto& [first, second] : edits.joins) draft.join(first, second);
  for (const auto& [id, text] : edits.names) draft.name(id, text);
  for (const Vec3& point : edits.splits) draft.split(point);
  Graph result = draft.finish();

  if (!edits.path.empty()) result = path_of(result, edits.path);
  result.retina = graph.retina;
  reroot(context, result, edits.roots);
  if (!edits.subtree.empty()) result = subtree_of(context, result, edits.subtree);

  result.sacs = sacs_left(graph, result);
  result.image = graph.image;
  result.retina = graph.retina;
  result.anatomy = graph.anatomy;
  if (result.image && !same_length(result.total_length(), graph.total_length()))
    result.image->mask_voxels.reset();
  return result;
}

}  // namespace tubula
