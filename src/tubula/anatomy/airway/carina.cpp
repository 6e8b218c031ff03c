#include "tubula/anatomy/airway/carina.hpp"

#include <algorithm>

#include "tubula/core/vector_math.hpp"
#include "tubula/graph/measure/hierarchy.hpp"

namespace tubula {
namespace {

constexpr struct CarinaParameters {
  double min_main_share = 0.35;  ///< Of the trachea's diameter, for each main bronchus.
  double min_sideways = 0.25;    ///< The cosine with which each makes for its own side.

  // With one lung. Lengths are in diameters of the trachea, so that they suit a child too.
  double min_trachea_length = 2;
  std::array<double, 2> right_main_length{0.5, 3};
  std::array<double, 2> left_main_length{1.5, 5.5};
  double carina_depth = 0.4;            ///< The centerlines part so far before the lumens do.
  double max_main_share = 0.92;         ///< Of the trachea's diameter.
  double max_trachea_slant_rad = 0.45;  ///< Seen from the front. A main bronchus has more.
  double min_bend_rad = 0.15;
  double min_descent = 0.5;  ///< The cosine with which the stem goes on past the upper lobe.
} kCarina;

/// A point of the way down from a root.
struct Waypoint {
  Vec3 position;
  double radius;
  double along;
  Index branch;
  int point;
};

/// Where a trachea turns into the only main bronchus that is open.
struct Bend {
  Waypoint at;
  double side;
};

/// Where a trachea of this width narrows and turns toward `side`, a main bronchus's length before the way's
/// end. The narrowing gives the place, since a main bronchus may go on to turn more than it does at the
/// carina.
std::optional<Waypoint> bend_in(const std::vector<Waypoint>& way, double side, double width) {
  const auto from = [&](const Waypoint& at, double widths) {
    return std::ranges::lower_bound(way, at.along + widths * width, {}, &Waypoint::along);
  };
  const auto mean_radius = [](auto first, auto last) {
    double sum = 0;
    for (auto at = first; at != last; ++at) sum += at->radius;
    return sum / std::max(1.0, static_cast<double>(last - first));
  };
  const auto [shortest, longest] = side < 0 ? kCarina.right_main_length : kCarina.left_main_length;
  const auto first = from(way.back(), -longest);
  const auto last = from(way.back(), -shortest);
  if (first == last) return std::nullopt;
  const auto step = std::ranges::max_element(first, last, {}, [&](const Waypoint& at) {
    return mean_radius(from(at, -1), from(at, 0)) - mean_radius(from(at, 0), from(at, 1));
  });
  if (mean_radius(step, way.end()) > kCarina.max_main_share * mean_radius(from(*step, -1), step))
    return std::nullopt;

  const Waypoint& bend = *from(*step, -kCarina.carina_depth);
  const Vec3 trachea = bend.position - way.front().position;
  const auto slant = [&](const Vec3& course) { return std::atan2(side * course.x, -course.z); };
  const bool is_trachea = -trachea.z > kCarina.min_trachea_length * width &&
                          std::abs(slant(trachea)) < kCarina.max_trachea_slant_rad;
  const double turn = slant(way.back().position - bend.position) - std::max(slant(trachea), 0.0);
  return is_trachea && turn > kCarina.min_bend_rad ? std::optional(bend) : std::nullopt;
}

/// The widest pair of daughters that part to the right and the left.
std::optional<Carina> widest_fork(const BronchialTree& tree) {
  double widest = 0;
  for (const BranchMeasures& branch : tree.measures.branches) widest = std::max(widest, branch.mean_diameter);
  double best = kCarina.min_main_share * widest;
  std::optional<Carina> carina;
  const auto try_pairs = [&](std::optional<Index> trachea, const std::vector<Index>& daughters) {
    for (const Index right : daughters) {
      for (const Index left : daughters) {
        const double width = std::min(tree.diameter(right), tree.diameter(left));
        if (width <= best || tree.start_of(right) != tree.start_of(left) ||
            tree.heading_of(right).x > -kCarina.min_sideways ||
            tree.heading_of(left).x < kCarina.min_sideways)
          continue;
        best = width;
        carina = {trachea, right, left};
      }
    }
  };
  try_pairs(std::nullopt, tree.lineage.firsts);
  for (Index id = 0; id < std::ssize(tree.graph.branches); ++id) try_pairs(id, tree.lineage.daughters[id]);
  return carina;
}

/// From a root past twigs and stumps, down to the first fork into two trees.
std::vector<Index> trunk_from(const BronchialTree& tree, Index first) {
  const auto below = [&](Index id) { return tree.length_below(id); };
  for (std::vector<Index> trunk{first};;) {
    const std::vector<Index>& daughters = tree.lineage.daughters[trunk.back()];
    const auto is_tree = [&](Index id) { return below(id) > 2 * kMinLobarLength; };
    if (std::ranges::count_if(daughters, is_tree) != 1) return trunk;
    trunk.push_back(std::ranges::max(daughters, {}, below));
  }
}

std::vector<Waypoint> way_along(const BronchialTree& tree, const std::vector<Index>& trunk) {
  std::vector<Waypoint> way;
  for (const Index id : trunk) {
    const Branch& branch = tree.graph.branches[id];
    const int count = static_cast<int>(branch.points.size());
    // A node counts as the end of the branch above it.
    for (int i = way.empty() ? 0 : 1; i < count; ++i) {
      const int point = tree.runs_down(id) ? i : count - 1 - i;
      const Vec3& at = branch.points[point];
      const double along = way.empty() ? 0 : way.back().along + distance(way.back().position, at);
      way.push_back({at, branch.radii[point], along, id, point});
    }
  }
  return way;
}

/// Whether these are the upper lobe and the way to the base of the lung on that side.
bool are_one_lung(const BronchialTree& tree, const std::vector<Index>& daughters, double side) {
  const auto sideways = [&](Index id) { return side * tree.heading_of(id).x; };
  const auto is_upper = [&](Index id) {
    return (tree.region_of(id, side) == LungRegion::upper || tree.reach_of(id, {0, 0, 1}) > kUpperLobeRise) &&
           sideways(id) > kCarina.min_sideways;
  };
  const auto is_lower = [&](Index id) { return -tree.heading_of(id).z > kCarina.min_descent; };
  const auto is_across = [&](Index id) { return sideways(id) < -kCarina.min_sideways; };
  return std::ranges::any_of(daughters, is_upper) && std::ranges::any_of(daughters, is_lower) &&
         std::ranges::none_of(daughters, is_across);
}

/// With a main bronchus shut or removed, the carina is only a bend. That overrules a `carina` which lies
/// off the trunk, and so is a fork within a lung.
std::optional<Bend> find_bend(const BronchialTree& tree, const std::optional<Carina>& carina) {
  if (tree.lineage.firsts.empty()) return std::nullopt;
  const auto volume = [&](Index id) { return tree.measures.branches[id].volume; };
  Index first = std::ranges::max_element(tree.measures.branches, {}, &BranchMeasures::volume) -
                tree.measures.branches.begin();
  while (tree.measures.branches[first].parent) first = *tree.measures.branches[first].parent;
  const std::vector<Index> trunk = trunk_from(tree, first);
  if (carina && carina->trachea && std::ranges::count(trunk, *carina->trachea) > 0) return std::nullopt;
  const std::vector<Waypoint> way = way_along(tree, trunk);
  const double width = tree.diameter(std::ranges::max(trunk, {}, volume));
  for (const double side : {-1, 1}) {
    if (!are_one_lung(tree, tree.lineage.daughters[trunk.back()], side)) continue;
    const std::optional<Waypoint> corner = bend_in(way, side, width);
    if (!corner) continue;
    // What is left of the other bronchus marks the place better.
    const auto stump = std::ranges::adjacent_find(way, [&](const Waypoint& at, const Waypoint& next) {
      return at.branch != next.branch && std::abs(at.along - corner->along) < width;
    });
    return Bend{stump == way.end() ? *corner : *stump, side};
  }
  return std::nullopt;
}

/// Makes a node of the bend, if it is none.
Carina part_at(BronchialTree& tree, const Bend& bend) {
  Index trachea = bend.at.branch;
  if (bend.at.point > 0 && bend.at.point + 1 < std::ssize(tree.graph.branches[trachea].points))
    trachea = tree.cut(trachea, bend.at.point);
  Carina carina{.trachea = trachea};
  (bend.side < 0 ? carina.right : carina.left) =
      std::ranges::max(tree.lineage.daughters[trachea], {}, [&](Index id) { return tree.length_below(id); });
  return carina;
}

/// With hardly any trachea, the main bronchi are one arch, whose top is the carina.
void root_at_top_of_widest(Graph& graph) {
  const auto widest = std::ranges::max_element(graph.branches, {}, &Branch::mean_diameter);
  const auto top = std::ranges::max_element(widest->points, {}, &Vec3::z);
  graph.roots = {*top};
  if (top != widest->points.begin() && top + 1 != widest->points.end())
    cut_branch(graph, widest - graph.branches.begin(), static_cast<int>(top - widest->points.begin()));
}

}  // namespace

std::optional<Carina> place_carina(BronchialTree& tree) {
  const std::optional<Carina> fork = widest_fork(tree);
  const std::optional<Bend> bend = find_bend(tree, fork);
  return bend ? part_at(tree, *bend) : fork;
}

void root_without_trachea(const Context& context, Graph& graph) {
  if (graph.roots.size() > 1 || graph.branches.empty()) return;
  const auto thinner_main_width = [&](Graph& rooted) {
    const BronchialTree tree(context, rooted);
    const std::optional<Carina> carina = widest_fork(tree);
    return carina ? std::min(tree.diameter(*carina->right), tree.diameter(*carina->left)) : 0;
  };
  Graph arch = graph;
  root_at_top_of_widest(arch);
  if (thinner_main_width(arch) > thinner_main_width(graph)) graph = std::move(arch);
}

}  // namespace tubula
