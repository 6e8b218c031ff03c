#include <algorithm>

#include "tubula/core/error.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/graph/edit/route.hpp"
#include "tubula/phantom/scope/path.hpp"

namespace tubula {
namespace {

/// A branch as part of a tree that hangs from the trachea.
struct TreeBranch {
  Index branch = 0;
  int far_end = 1;
  Index parent = -1;
  double start = 0;  ///< The length from the tree's top.
  double length = 0;
  double diameter = 0;
  double load = 0;  ///< The length of it and of all that hangs from it.
  std::vector<Index> children;
};

std::vector<TreeBranch> root_at_trachea(const Graph& graph) {
  const Vec3 top = main_route(graph).points.front();
  const auto from_top = [&](const Node& node) { return distance(node.position, top); };
  std::vector<std::vector<Index>> meeting(graph.nodes.size());
  for (Index id = 0; id < std::ssize(graph.branches); ++id) {
    for (const Index node : graph.branches[id].nodes) meeting[node].push_back(id);
  }
  std::vector<bool> reached(graph.nodes.size());
  std::vector<TreeBranch> bronchi;
  const auto spread = [&](Index node, Index parent) {
    reached[node] = true;
    for (const Index id : meeting[node]) {
      const Branch& branch = graph.branches[id];
      const int far_end = branch.nodes[0] == node ? 1 : 0;
      if (reached[branch.nodes[far_end]]) continue;
      reached[branch.nodes[far_end]] = true;
      if (parent >= 0) bronchi[parent].children.push_back(std::ssize(bronchi));
      const double start = parent < 0 ? 0 : bronchi[parent].start + bronchi[parent].length;
      bronchi.push_back(
          {id, far_end, parent, start, branch.length(), branch.mean_diameter(), branch.length()});
    }
  };
  spread(std::ranges::min_element(graph.nodes, {}, from_top) - graph.nodes.begin(), -1);
  if (bronchi.empty()) throw Error(ErrorKind::input, "the mask is a ring; give the mask of an airway tree");
  for (Index i = 0; i < std::ssize(bronchi); ++i)
    spread(graph.branches[bronchi[i].branch].nodes[bronchi[i].far_end], i);
  for (Index i = std::ssize(bronchi) - 1; i >= 0; --i) {
    if (bronchi[i].parent >= 0) bronchi[bronchi[i].parent].load += bronchi[i].load;
  }
  return bronchi;
}

Index heaviest_child(const std::vector<TreeBranch>& bronchi, Index bronchus) {
  const std::vector<Index>& children = bronchi[bronchus].children;
  return children.empty() ? -1
                          : std::ranges::max(children, {}, [&](Index child) { return bronchi[child].load; });
}

/// The bronchi at the next fork, at or below `bronchus`, with two sides that a scope could enter.
std::vector<Index> next_fork(const std::vector<TreeBranch>& bronchi, Index bronchus) {
  constexpr double kLeastDiameter = 3;
  constexpr double kLeastShare = 0.02;
  for (; bronchus >= 0; bronchus = heaviest_child(bronchi, bronchus)) {
    std::vector<Index> sides = bronchi[bronchus].children;
    std::erase_if(sides, [&](Index side) {
      return bronchi[side].diameter < kLeastDiameter || bronchi[side].load < kLeastShare * bronchi[0].load;
    });
    if (sides.size() > 1) return sides;
  }
  return {};
}

/// Splitting the widest bronchus again and again passes the main and the intermediate ones first.
std::vector<Index> lobar_bronchi(const std::vector<TreeBranch>& bronchi) {
  constexpr std::size_t kLobes = 5;
  // Of two that are about as wide, the nearer comes first.
  const auto weight = [&](Index bronchus) {
    return next_fork(bronchi, bronchus).empty()
               ? 0
               : bronchi[bronchus].diameter / (1 + bronchi[bronchus].start / 100);
  };
  std::vector<Index> ends{0};
  while (ends.size() < kLobes) {
    const auto widest = std::ranges::max_element(ends, {}, weight);
    const std::vector<Index> sides = next_fork(bronchi, *widest);
    if (sides.empty()) break;
    ends.insert(ends.erase(widest), sides.begin(), sides.end());
  }
  return ends;
}

}  // namespace

Descent descent_to_lobe(const Graph& graph, std::uint64_t seed) {
  constexpr double kAboveCarina = 60;
  constexpr double kBelowTop = 8;
  constexpr double kIntoLobe = 15;
  if (graph.branches.empty())
    throw Error(ErrorKind::input, "the mask holds no tube; give the mask of an airway tree");
  const std::vector<TreeBranch> bronchi = root_at_trachea(graph);
  const std::vector<Index> lobes = lobar_bronchi(bronchi);
  const Index lobe = lobes[seed % lobes.size()];
  std::vector<Index> way;
  for (Index bronchus = lobe; bronchus >= 0; bronchus = bronchi[bronchus].parent)
    way.insert(way.begin(), bronchus);
  for (Index bronchus = lobe; (bronchus = heaviest_child(bronchi, bronchus)) >= 0;) way.push_back(bronchus);

  Descent descent;
  for (const Index i : way) {
    const TreeBranch& bronchus = bronchi[i];
    const Branch part =
        stretch_of(graph.branches[bronchus.branch], bronchus.far_end == 1 ? 0 : bronchus.length,
                   bronchus.far_end == 1 ? bronchus.length : 0);
    descent.route.points.insert(descent.route.points.end(), part.points.begin(), part.points.end());
    descent.route.radii.insert(descent.route.radii.end(), part.radii.begin(), part.radii.end());
    descent.branches.resize(descent.route.points.size(), bronchus.branch);
  }
  const double length = descent.route.length();
  descent.goal = length - std::min(kIntoLobe, length / 4);
  descent.start = std::min(kBelowTop, length / 4);
  descent.carina = descent.route.points.back();
  if (lobes.size() > 1) {
    const TreeBranch& main = bronchi[next_fork(bronchi, 0).front()];
    descent.goal = std::min(bronchi[lobe].start + kIntoLobe, (bronchi[lobe].start + length) / 2);
    descent.start = std::max(main.start - kAboveCarina, std::min(kBelowTop, main.start / 2));
    descent.carina = graph.nodes[graph.branches[main.branch].nodes[1 - main.far_end]].position;
  }
  return descent;
}

}  // namespace tubula
