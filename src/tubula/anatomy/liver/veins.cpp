#include <algorithm>

#include <iterator>
#include "tubula/anatomy/liver/liver.hpp"
#include "tubula/anatomy/trees/trees.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/segment_index.hpp"
#include "tubula/graph/measure/hierarchy.hpp"

namespace tubula {
namespace {

constexpr struct LiverVeinParameters {
  double mouth_gap_mm = 8;            ///< A vein that ends this near the cava's wall may drain into it,
  double min_mouth_radius_mm = 1.5;   ///< if it is this wide,
  double portal_clearance_mm = 12;    ///< and not as near to the portal trunk.
  double confluence_mm = 30;          ///< The main veins join the cava within this of its top,
  double confluence_gap_mm = 20;      ///< and no portal branch comes this near to its wall there
  double confluence_radius_mm = 2.2;  ///< with this width.
  Ramp lost_stretch_mm{10, 60};       ///< One that runs along the organ's surface can break off farther away.
  double max_root_gap_mm = 25;        ///< From a trunk to the nearest vessel that was found.
  double min_portal_share = 0.12;     ///< Of the length. It is commonly a third or more.
} kLiverVeins;

/// The node of a wide branch that is nearest to a trunk's own start.
std::optional<Vec3> root_of(const Graph& graph, const std::vector<TubeSegment>& trunk,
                            const SegmentIndex& other) {
  const SegmentIndex own(trunk);
  std::pair<double, Index> best{HUGE_VAL, -1};
  for (const Branch& branch : graph.branches) {
    for (const Index node : branch.nodes) {
      const Vec3& place = graph.nodes[node].position;
      const double gap = own.nearest(place).distance;
      if (gap > kLiverVeins.max_root_gap_mm || gap > other.nearest(place).distance) continue;
      best = std::min(best, {distance(place, trunk.front().start) / 2 + gap - branch.mean_diameter(), node});
    }
  }
  return best.second < 0 ? std::nullopt : std::optional(graph.nodes[best.second].position);
}

std::vector<TubeSegment> confluence_of(std::vector<TubeSegment> cava) {
  const Vec3 top = cava.front().start;
  std::erase_if(
      cava, [&](const TubeSegment& part) { return distance(part.start, top) > kLiverVeins.confluence_mm; });
  return cava;
}

/// Where the main hepatic veins come nearest to the cava. Their last stretch is often too faint, so that two
/// of them form an arch, which is cut at its top.
std::vector<TreeRoot> main_mouths(Graph& graph, const SegmentIndex& confluence, const SegmentIndex& portal,
                                  double sure_gap) {
  const auto gap_at = [&](const Vec3& place) {
    const SegmentIndex::Nearest nearest = confluence.nearest(place);
    return nearest.distance - nearest.radius;
  };
  std::vector<TreeRoot> mouths;
  std::vector<bool> is_passed(graph.nodes.size());
  std::vector<std::pair<Index, TreeRoot>> ends;
  for (Index id = 0, count = std::ssize(graph.branches); id < count; ++id) {
    const Branch& branch = graph.branches[id];
    const auto nearest = std::ranges::min_element(branch.points, {}, gap_at);
    const int at = static_cast<int>(nearest - branch.points.begin());
    const int last = static_cast<int>(branch.points.size()) - 1;
    if (at > 0) is_passed[branch.nodes[0]] = true;
    if (at < last) is_passed[branch.nodes[1]] = true;
    const double gap = gap_at(*nearest);
    const bool is_sure = gap <= sure_gap;
    const TreeRoot mouth{*nearest, kHepatic, is_sure, is_sure ? 0 : kLiverVeins.lost_stretch_mm(gap)};
    if (gap < 0 || mouth.doubt == 1 ||
        std::max(branch.radii[at], branch.mean_diameter() / 2) < kLiverVeins.confluence_radius_mm ||
        (!is_sure && gap > portal.nearest(*nearest).distance))
      continue;
    if (at == 0 || at == last) {
      ends.emplace_back(branch.nodes[at == 0 ? 0 : 1], mouth);
      continue;
    }
    mouths.push_back(mouth);
    cut_branch(graph, id, at);
  }
  for (const auto& [node, mouth] : ends) {
    if (!is_passed[node]) mouths.push_back(mouth);
  }
  return mouths;
}

}  // namespace

std::vector<TreeRoot> mouths_near(Graph& graph, const TreeRoot& hepatic, const Vec3& portal) {
  constexpr double kCavaRadius = 10;
  std::vector<TreeRoot> mouths =
      main_mouths(graph, SegmentIndex({{hepatic.place, hepatic.place, kCavaRadius, kCavaRadius}}),
                  SegmentIndex({{portal, portal}}), 0);
  for (TreeRoot& mouth : mouths) mouth.label = hepatic.label;
  return mouths;
}

std::vector<Vec3> name_liver_veins(Graph& graph, const LiverTrunks& trunks,
                                   const std::function<std::vector<float>()>& brightness, double max_gap) {
  if (trunks.portal.empty() || trunks.cava.empty()) return {};
  const SegmentIndex portal(trunks.portal);
  const SegmentIndex cava(trunks.cava);
  const std::optional<Vec3> portal_root = root_of(graph, trunks.portal, cava);
  const std::optional<Vec3> hepatic_root = root_of(graph, trunks.cava, portal);
  if (!portal_root || !hepatic_root) return {};
  TreeEvidence evidence{.roots = {{*portal_root, kPortal}, {*hepatic_root, kHepatic}}, .max_gap = max_gap};
  std::ranges::copy(
      main_mouths(graph, SegmentIndex(confluence_of(trunks.cava)), portal, kLiverVeins.confluence_gap_mm),
      std::back_inserter(evidence.roots));
  evidence.brightness = brightness();
  for (const Branch& branch : graph.branches) {
    for (const Index node : branch.nodes) {
      const Vec3& place = graph.nodes[node].position;
      const SegmentIndex::Nearest mouth = cava.nearest(place);
      if (graph.nodes[node].kind == NodeKind::end &&
          branch.mean_diameter() > 2 * kLiverVeins.min_mouth_radius_mm &&
          mouth.distance - mouth.radius < kLiverVeins.mouth_gap_mm &&
          portal.nearest(place).distance > kLiverVeins.portal_clearance_mm)
        evidence.roots.push_back({place, kHepatic, false});
    }
  }
  split_trees(graph, evidence);
  double portal_length = 0;
  for (const Branch& branch : graph.branches) portal_length += branch.label == kPortal ? branch.length() : 0;
  if (portal_length < kLiverVeins.min_portal_share * graph.total_length()) {
    // That was no trunk, and the portal tree has gone to the hepatic veins.
    for (Branch& branch : graph.branches) branch.label.reset();
    return {};
  }
  for (Branch& branch : graph.branches) {
    if (branch.label) branch.name = *branch.label == kPortal ? kPortalName : kHepaticName;
  }
  return {*portal_root, *hepatic_root};
}

}  // namespace tubula
