#include "tubula/segment/airway/stages.hpp"

#include <algorithm>
#include <span>

#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula::airway {
namespace {

constexpr struct LarynxParameters {
  Index median_reach = 3;            ///< In sections. A cut through a fork is far too wide.
  float min_side_branch_mm = 20;     ///< Of narrow airway. A side branch with less is a spur.
  float min_trachea_mm = 100;        ///< From a small adult's carina to the vocal cords.
  float above_cords_ratio = 1.25F;   ///< The throat is at least this much wider than the glottis.
  float pharynx_ratio = 1.5F;        ///< No part of a trachea is this much wider than its median.
  float min_pharynx_radius_mm = 10;  ///< Less is a trachea above a lone main bronchus.
  float turn_back_mm = 25;           ///< A path that falls back this far is not just off centre.
  float even_ratio = 1.1F;           ///< The radius of an even tube varies this much.
} kLarynx;

/// A section as a node of the tree.
struct TreeNode {
  CrossSection section;  ///< With its radius and reach smoothed.
  float step = 0;
  std::vector<int> neighbours;
  int parent = -1;
  float share = 0;    ///< Of the tree's length in lung, here and beyond.
  float bronchi = 0;  ///< The length of narrow airway here and beyond. The oesophagus is wide.
};

float median_of(std::span<const CrossSection> sections, float CrossSection::*field) {
  std::vector<float> values(sections.size());
  std::ranges::transform(sections, values.begin(), field);
  return quantile(values, 0.5);
}

std::vector<TreeNode> nodes_of(const std::vector<Segment>& segments) {
  std::vector<TreeNode> nodes;
  std::vector<Index> firsts;
  for (const Segment& segment : segments) {
    firsts.push_back(std::ssize(nodes));
    Index last = segment.parent < 0
                     ? 0
                     : firsts[segment.parent] + segments[segment.parent].nearest(segment.sections[0].centre);
    for (Index i = 0; i < std::ssize(segment.sections); ++i) {
      const std::span around(
          segment.sections.begin() + std::max<Index>(i - kLarynx.median_reach, 0),
          segment.sections.begin() + std::min(i + kLarynx.median_reach + 1, std::ssize(segment.sections)));
      const int here = static_cast<int>(nodes.size());
      nodes.push_back({segment.sections[i], segment.steps[i]});
      for (const auto field : {&CrossSection::radius, &CrossSection::reach})
        nodes[here].section.*field = median_of(around, field);
      if (here == 0) continue;
      nodes[here].neighbours.push_back(static_cast<int>(last));
      nodes[last].neighbours.push_back(here);
      last = here;
    }
  }
  return nodes;
}

/// Sets parents and shares as seen from `root`. Returns the nodes, each after its parent.
std::vector<int> root_at(std::vector<TreeNode>& nodes, int root, float lung_length) {
  std::vector<int> order{root};
  nodes[root].parent = -1;
  for (std::size_t i = 0; i < order.size(); ++i) {
    TreeNode& node = nodes[order[i]];
    node.share = node.section.in_lung() ? node.step / lung_length : 0;
    node.bronchi = node.section.radius < kWideRadius ? node.step : 0;
    for (const int next : node.neighbours) {
      if (next == node.parent) continue;
      nodes[next].parent = order[i];
      order.push_back(next);
    }
  }
  for (std::size_t i = order.size() - 1; i > 0; --i) {
    const TreeNode& node = nodes[order[i]];
    nodes[node.parent].share += node.share;
    nodes[node.parent].bronchi += node.bronchi;
  }
  return order;
}

bool leaves_scan(const Scan& scan, const CrossSection& section) {
  return std::ranges::any_of(kFaceSteps, [&](const Index3& step) {
    return !scan.contains(scan.voxel_at(section.centre + step.as<float>() * section.reach) + step);
  });
}

/// By Murray's law an airway carries a flow like the cube of its radius. So the air comes in at the end from
/// which the wide airways have the most lung behind them. Moving that end past a node turns its share around.
int inlet_of(const Scan& scan, std::vector<TreeNode>& nodes, float lung_length) {
  std::vector<float> fits(nodes.size());
  std::pair best{-INFINITY, 0};
  for (const int at : root_at(nodes, 0, lung_length)) {
    const TreeNode& node = nodes[at];
    const float flow = node.section.radius * node.section.radius * node.section.radius;
    if (node.parent >= 0) fits[at] = fits[node.parent] + node.step * flow * (1 - 2 * node.share);
    // The rest of the trachea may be outside.
    best = std::max(best,
                    {fits[at] + (leaves_scan(scan, node.section) ? kLarynx.min_trachea_mm * flow : 0), at});
  }
  return best.second;
}

/// The sections from the carina up to the inlet. The lung divides evenly at the carina or in a main bronchus,
/// so the carina is the highest fork near there. Those of the throat are farther.
std::vector<CrossSection> path_to_inlet(const Scan& scan, const Tree& tree) {
  std::vector<TreeNode> nodes = nodes_of(tree.segments);
  const std::vector<int> order = root_at(nodes, inlet_of(scan, nodes, tree.lung_length), tree.lung_length);
  const int even =
      *std::find_if(order.rbegin(), order.rend(), [&](int at) { return nodes[at].share > 0.5F; });
  std::vector<CrossSection> path{nodes[even].section};
  for (int at = even; nodes[at].parent >= 0; at = nodes[at].parent) {
    const TreeNode& above = nodes[nodes[at].parent];
    if (above.bronchi - nodes[at].bronchi > kLarynx.min_side_branch_mm &&
        distance(above.section.centre, nodes[even].section.centre) < kLarynx.min_trachea_mm)
      path.clear();
    path.push_back(above.section);
  }
  return path;
}

/// Both ways across. A sabre-sheath trachea widens where it leaves the chest, but only along its short axis.
bool is_wider(const CrossSection& section, const CrossSection& other, float factor) {
  return section.radius > factor * other.radius && section.reach > factor * other.reach;
}

/// How many sections of the path lie below the larynx. A narrowing too near the carina is a stenosis.
std::size_t below_larynx(std::span<const CrossSection> path) {
  const auto height = [&](const CrossSection& section) { return distance(section.centre, path[0].centre); };
  // What turns back is the oesophagus, so the path has passed the pharynx.
  bool turns_back = false;
  for (std::size_t at = 0, highest = 0; at < path.size(); ++at) {
    if (height(path[at]) > height(path[highest])) highest = at;
    turns_back = height(path[at]) < height(path[highest]) - kLarynx.turn_back_mm;
    if (turns_back) path = path.first(highest + 1);
  }
  // Back from a wide section to where the widening began.
  const auto before = [&](std::size_t at, const CrossSection& narrow) {
    while (at > 0 && path[at].radius > kLarynx.even_ratio * narrow.radius) --at;
    return at + 1;
  };
  const CrossSection* waist = nullptr;
  for (std::size_t at = 0; at < path.size(); ++at) {
    const CrossSection& section = path[at];
    if (waist == nullptr ? height(section) > kLarynx.min_trachea_mm : section.radius < waist->radius)
      waist = &section;
    if (waist != nullptr && is_wider(section, *waist, kLarynx.above_cords_ratio)) return before(at, *waist);
  }
  // A shorter trachea is known to have ended only if the path ends in something far wider.
  const CrossSection usual{.radius = median_of(path, &CrossSection::radius),
                           .reach = median_of(path, &CrossSection::reach)};
  for (std::size_t at = path.size() - 1;
       at > 0 && distance(path[at].centre, path.back().centre) < 2 * usual.radius; --at) {
    const bool pharynx =
        path[at].radius > kLarynx.min_pharynx_radius_mm && is_wider(path[at], usual, kLarynx.pharynx_ratio);
    if (pharynx || (turns_back && path[at].radius > kLarynx.even_ratio * usual.radius))
      return before(at, usual);
  }
  return path.size();
}

}  // namespace

bool Trachea::holds(const Vec3f& place) const {
  return std::ranges::any_of(
      sections, [&](const CrossSection& section) { return distance(section.centre, place) < section.reach; });
}

Trachea trachea_of(const Scan& scan, const Tree& tree) {
  Trachea trachea{.sections = path_to_inlet(scan, tree)};
  if (const std::size_t count = below_larynx(trachea.sections); count < trachea.sections.size()) {
    trachea.sections.resize(count);
    // The trachea may be bent, so the stop plane is square to its last quarter.
    trachea.larynx = {trachea.top(), trachea.top() - trachea.sections[count * 3 / 4].centre};
  }
  return trachea;
}

}  // namespace tubula::airway
