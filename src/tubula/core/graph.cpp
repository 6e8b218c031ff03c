#include "tubula/core/graph.hpp"

#include <algorithm>
#include <cmath>

#include "tubula/core/graph_checks.hpp"
#include "tubula/core/message.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula {

std::string_view name(NodeKind kind) {
  constexpr std::array kNames{"end", "junction", "loop", "border"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string_view name(Eye eye) {
  return eye == Eye::right ? "right" : "left";
}

std::string_view name(Anatomy anatomy) {
  constexpr std::array kNames{"none", "trees", "liver", "lung", "airway"};
  return kNames.at(static_cast<std::size_t>(anatomy));
}

Branch Branch::namesake(const std::array<Index, 2>& ends) const {
  return {.nodes = ends, .label = label, .name = name, .lobe = lobe};
}

void Branch::scale_section(Index point, double factor) {
  for (std::vector<double>* widths : {&radii, &min_diameters, &max_diameters}) {
    if (!widths->empty()) (*widths)[point] *= factor;
  }
}

double Branch::mean_step() const {
  return length() / static_cast<double>(std::max<std::size_t>(points.size() - 1, 1));
}

double Branch::length() const {
  double sum = 0;
  for (std::size_t i = 1; i < points.size(); ++i) sum += distance(points[i - 1], points[i]);
  return sum;
}

double Branch::mean_diameter() const {
  const double total = length();
  if (total == 0) return radii.empty() ? 0 : 2 * radii.front();
  double sum = 0;
  for (std::size_t i = 1; i < points.size(); ++i)
    sum += distance(points[i - 1], points[i]) * (radii[i - 1] + radii[i]);
  return sum / total;
}

std::optional<double> Branch::tortuosity() const {
  const double chord = points.empty() ? 0 : distance(points.front(), points.back());
  if (nodes[0] == nodes[1] || chord == 0) return std::nullopt;
  return length() / chord;
}

double Graph::total_length() const {
  double sum = 0;
  for (const Branch& branch : branches) sum += branch.length();
  return sum;
}

std::vector<int> Graph::degrees() const {
  std::vector<int> result(nodes.size());
  for (const Branch& branch : branches) {
    for (const Index node : branch.nodes) ++result.at(node);
  }
  return result;
}

void check_consistent(const Graph& graph) {
  if (graph.dimension != 2 && graph.dimension != 3)
    throw usage_error("a graph has 2 or 3 dimensions, not {}", graph.dimension);
  const auto exists = [&](Index node) { return node >= 0 && node < std::ssize(graph.nodes); };
  for (std::size_t id = 0; id < graph.branches.size(); ++id) {
    const Branch& branch = graph.branches[id];
    if (!std::ranges::all_of(branch.nodes, exists) || branch.points.empty() ||
        branch.radii.size() != branch.points.size()) {
      throw usage_error("branch {} needs two nodes of the graph, points, and a radius for each", id);
    }
    const std::size_t widths = branch.min_diameters.size();
    if (widths != branch.max_diameters.size() || (widths != 0 && widths != branch.points.size()))
      throw usage_error("branch {} needs a least and a greatest diameter for each point, or none", id);
    if (!branch.confidences.empty() && branch.confidences.size() != branch.points.size())
      throw usage_error("branch {} needs a confidence for each point, or none", id);
    if (!branch.wall_thicknesses.empty() && branch.wall_thicknesses.size() != branch.points.size())
      throw usage_error("branch {} needs a wall thickness for each point, or none", id);
  }
}

bool same_length(double a, double b) {
  return std::abs(a - b) <= kStoredPrecision * (100 + a);
}

}  // namespace tubula
