#include "tubula/core/graph.hpp"

#include "tubula/core/vector_math.hpp"

namespace tubula {

std::string_view name(NodeKind kind) {
  constexpr std::array kNames{"end", "junction", "loop"};
  return kNames.at(static_cast<std::size_t>(kind));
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

}  // namespace tubula
