#include "tubula/anatomy/airway/bronchial_tree.hpp"

#include <algorithm>

#include "tubula/core/vector_math.hpp"
#include "tubula/graph/measure/hierarchy.hpp"

namespace tubula {
namespace {

/// From where each region leaves the stem to its middle, with x away from the mediastinum.
constexpr std::array<Vec3, 4> kHeadings{
    {{0.7, -0.15, 0.7}, {0.55, -0.75, -0.35}, {0.35, 0.92, 0.15}, {0.4, 0.2, -0.9}}};

}  // namespace

double BronchialTree::length_below(Index first) const {
  double length = 0;
  for (const Index id : lineage.from(first)) length += measures.branches[id].length;
  return length;
}

Vec3 BronchialTree::heading_of(Index first) const {
  Vec3 sum;
  for (const Index id : lineage.from(first)) {
    for (const Vec3& point : graph.branches[id].points) sum += point - start_of(first);
  }
  return normalized(sum);
}

LungRegion BronchialTree::region_of(Index first, double side) const {
  const Vec3 heading = heading_of(first) * Vec3{side, 1, 1};
  return static_cast<LungRegion>(
      std::ranges::max_element(kHeadings, {},
                               [&](const Vec3& usual) { return dot(normalized(usual), heading); }) -
      kHeadings.begin());
}

double BronchialTree::reach_of(Index first, const Vec3& way) const {
  double farthest = -HUGE_VAL;
  for (const Index id : lineage.from(first)) {
    for (const Index node : graph.branches[id].nodes) {
      if (node != measures.branches[id].upstream_node)
        farthest = std::max(farthest, dot(graph.nodes[node].position - start_of(first), way));
    }
  }
  return farthest;
}

Index BronchialTree::cut(Index id, int point) {
  const Index upper = runs_down(id) ? id : std::ssize(graph.branches);
  cut_branch(graph, id, point);
  measures = measure_graph(context, graph);
  lineage = Lineage(measures);
  return upper;
}

}  // namespace tubula
