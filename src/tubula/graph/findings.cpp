#include "tubula/graph/findings.hpp"

namespace tubula {

std::string_view name(FindingKind kind) {
  return kind == FindingKind::stenosis ? "stenosis" : "aneurysm";
}

std::vector<Finding> find_lesions(const Context& /*context*/, const Graph& /*graph*/,
                                  const Measures& measures, double /*grain*/) {
  std::vector<Finding> findings;
  for (Index id = 0; id < std::ssize(measures.branches); ++id) {
    const BranchMeasures& branch = measures.branches[id];
    if (!branch.narrowing_position || !branch.narrowing_distance || branch.narrowing < 30) continue;
    findings.push_back({.branch = id,
                        .distance = *branch.narrowing_distance,
                        .position = *branch.narrowing_position,
                        .diameter = branch.min_diameter,
                        .reference_diameter = branch.mean_diameter,
                        .length = branch.mean_diameter,
                        .confidence = branch.narrowing.value_or(0) / 100});
  }
  return findings;
}

}  // namespace tubula
