#include "tubula/graph/lesions/lesions.hpp"

#include <algorithm>
#include <utility>

#include "tubula/compute/tasks.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/segment_index.hpp"

namespace tubula {
namespace {

void note_narrowing(const Finding& finding, BranchMeasures& branch) {
  const double percent = 100 * (1 - finding.diameter / finding.reference_diameter);
  if (percent <= branch.narrowing.value_or(0)) return;
  branch.narrowing = percent;
  branch.narrowing_distance = finding.distance;
  branch.narrowing_position = finding.position;
}

/// Those whose parent is still there.
std::vector<Finding> sac_findings(const Graph& graph) {
  if (graph.sacs.empty()) return {};
  std::vector<TubeSegment> bases;
  for (const Sac& sac : graph.sacs) bases.push_back({sac.base, sac.base});
  const SegmentIndex index(bases);
  std::vector<std::pair<double, Finding>> nearest(graph.sacs.size(), {HUGE_VAL, {}});
  for (Index id = 0; id < std::ssize(graph.branches); ++id) {
    const Branch& branch = graph.branches[id];
    double along = 0;
    // No base is nearer than the last one found, less the way since.
    for (double clear_until = 0; const Vec3& point : branch.points) {
      const auto i = &point - branch.points.data();
      if (i > 0) along += distance(point, branch.points[i - 1]);
      if (along + branch.radii[i] < clear_until) continue;
      const SegmentIndex::Nearest found = index.nearest(point);
      clear_until = along + found.distance;
      if (found.distance > branch.radii[i]) continue;
      for (const Index number : index.with_middle_within(point, branch.radii[i])) {
        const Sac& sac = graph.sacs[number];
        if (distance(sac.base, point) >= nearest[number].first) continue;
        nearest[number] = {distance(sac.base, point),
                           {FindingKind::aneurysm, id, along, sac.centre, sac.diameter, 2 * branch.radii[i],
                            sac.diameter, sac.volume, sac.confidence, sac.neck, sac.height}};
      }
    }
  }
  std::vector<Finding> findings;
  for (const auto& [gap, finding] : nearest) {
    if (gap < HUGE_VAL) findings.push_back(finding);
  }
  return findings;
}

/// A lesion at a junction shows in each of its vessels.
void drop_repeats(const Graph& graph, std::vector<Finding>& findings) {
  std::vector<std::vector<Finding>> near_node(graph.nodes.size());
  std::erase_if(findings, [&](const Finding& finding) {
    const auto is_same = [&](const Finding& other) {
      const double apart = std::max(
          {finding.diameter, other.diameter, (finding.reference_diameter + other.reference_diameter) / 2});
      return other.kind == finding.kind && distance(finding.position, other.position) < apart;
    };
    const auto& nodes = graph.branches[finding.branch].nodes;
    if (std::ranges::any_of(nodes, [&](Index node) { return std::ranges::any_of(near_node[node], is_same); }))
      return true;
    for (const Index node : nodes) near_node[node].push_back(finding);
    return false;
  });
}

}  // namespace

std::string_view name(FindingKind kind) {
  return kind == FindingKind::stenosis ? "stenosis" : "aneurysm";
}

void find_lesions(const Context& context, const Graph& graph, double voxel_size, Measures& measures) {
  constexpr double kLeastConfidence = 0.1;
  const std::vector<Vessel> vessels = vessels_of(context, graph);
  std::vector<std::vector<CalibreChange>> of_vessel(vessels.size());
  const auto find_changes = [&] {
    parallel_for(context, std::ssize(vessels), 64, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) of_vessel[i] = find_calibre_changes(graph, vessels[i], voxel_size);
    });
  };
  std::vector<Finding> findings;
  std::vector<Finding> sacs;
  run_together(context, {[&] { findings = find_gaps(context, graph, vessels, voxel_size); },
                         [&] { sacs = sac_findings(graph); }, find_changes});
  for (const std::vector<CalibreChange>& some : of_vessel) {
    for (const auto& [finding, support] : some) {
      if (finding.kind == FindingKind::stenosis && support >= Finding::kConfident)
        note_narrowing(finding, measures.branches[finding.branch]);
      findings.push_back(finding);
    }
  }
  findings.insert(findings.end(), sacs.begin(), sacs.end());
  std::erase_if(findings, [](const Finding& finding) { return finding.confidence < kLeastConfidence; });
  std::ranges::stable_sort(findings, std::greater(), &Finding::confidence);
  drop_repeats(graph, findings);
  measures.findings = std::move(findings);
}

}  // namespace tubula
