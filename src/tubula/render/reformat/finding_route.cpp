#include "tubula/render/reformat/finding_strip.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "tubula/core/vector_math.hpp"

namespace tubula {
namespace {

/// A place on a route. `widths` has the diameter by area, the least and the greatest.
struct Station {
  Vec3 position;
  Vec3 widths{NAN, NAN, NAN};

  static Station of(const Branch& branch, Index point) {
    const bool has_shape =
        std::min(branch.min_diameters.size(), branch.max_diameters.size()) == branch.points.size();
    return {branch.points[point],
            {2 * branch.radii[point], has_shape ? branch.min_diameters[point] : NAN,
             has_shape ? branch.max_diameters[point] : NAN}};
  }

  Station toward(const Station& other, double fraction) const {
    return {position + (other.position - position) * fraction, widths + (other.widths - widths) * fraction};
  }
};

/// One side of a route, from the finding outward.
struct Arm {
  std::vector<Station> stations;
  double left;  ///< The length that it still lacks.

  void add(const Station& next) {
    if (left <= 0) return;
    const double step = distance(stations.back().position, next.position);
    stations.push_back(step > left ? stations.back().toward(next, left / step) : next);
    left -= step;
  }
};

struct BranchEnd {
  Index branch;
  int end;
};

/// The direction in which a list of places leaves off, over its last `reach`.
template <class Iterator>
Vec3 heading_of(Iterator last, Iterator stop, double reach) {
  Vec3 chord;
  for (Iterator back = last; back != stop && dot(chord, chord) < reach * reach; ++back)
    chord = last->position - back->position;
  return dot(chord, chord) > 0 ? normalized(chord) : Vec3{};
}

class Walker {
 public:
  Walker(const Graph& graph, const Measures& measures)
      : graph_(graph), measures_(measures), ends_at_(graph.nodes.size()) {
    for (Index id = 0; id < std::ssize(graph.branches); ++id) {
      for (const int end : {0, 1}) ends_at_.at(graph.branches[id].nodes[end]).push_back({id, end});
    }
    for (const std::vector<BranchEnd>& ends : ends_at_) {
      if (ends.size() == 1) free_ends_.push_back(ends[0]);
    }
    std::ranges::stable_sort(free_ends_, {}, [&](const BranchEnd& end) { return position_of(end).x; });
  }

  FindingRoute route_of(const Finding& finding) const {
    const Branch& branch = graph_.branches.at(finding.branch);
    const auto [before, on_axis] = station_at(branch, finding.distance);
    const double offset = distance(on_axis.position, finding.position);
    const double width = width_for(finding, offset);
    const bool is_gap = finding.diameter == 0 && offset > 1e-6 * width;

    // Toward the branch's first node, and toward its second.
    const Arm start{{is_gap ? Station{finding.position, {}} : on_axis}, 2 * width};
    std::array arms{start, start};
    if (is_gap) {
      const BranchEnd broken{finding.branch, 2 * finding.distance > branch.length() ? 1 : 0};
      cross_gap(broken, arms[1 - broken.end]);
      if (const std::optional<BranchEnd> beyond = end_beyond(broken, finding))
        cross_gap(*beyond, arms[broken.end]);
    } else {
      walk({finding.branch, 0}, before, arms[0]);
      walk({finding.branch, 1}, before + 1, arms[1]);
    }
    if (measures_.branches.at(finding.branch).upstream_node != branch.nodes[0]) std::swap(arms[0], arms[1]);
    return {joined(arms, width),      finding.position,     start.stations[0].position, width,
            finding.neck.has_value(), graph_.dimension == 2};
  }

 private:
  /// With the point before it.
  static std::pair<Index, Station> station_at(const Branch& branch, double along) {
    const Index last = std::ssize(branch.points) - 1;
    for (Index i = 0; i < last; ++i) {
      const double step = distance(branch.points[i], branch.points[i + 1]);
      if (along < step)
        return {i, along > 0 ? Station::of(branch, i).toward(Station::of(branch, i + 1), along / step)
                             : Station::of(branch, i)};
      along -= step;
    }
    return {last, Station::of(branch, last)};
  }

  double width_for(const Finding& finding, double offset) const {
    const Branch& branch = graph_.branches[finding.branch];
    // Points lie about a voxel apart, and a thin vessel's view should hold more than a few voxels.
    const double spacing =
        measures_.branches.at(finding.branch).length / static_cast<double>(branch.points.size());
    const double vessel =
        std::clamp(12 * spacing, 3 * finding.reference_diameter, 6 * finding.reference_diameter);
    const double lesion =
        finding.neck ? 2 * offset + std::max(finding.diameter, finding.height.value_or(0)) : finding.diameter;
    return std::max({1e-6, vessel, 1.3 * lesion, finding.length / 2, offset});
  }

  static Branch joined(const std::array<Arm, 2>& arms, double width) {
    std::vector<Station> stations(arms[0].stations.rbegin(), arms[0].stations.rend());
    stations.insert(stations.end(), arms[1].stations.begin() + 1, arms[1].stations.end());
    for (const int side : {1, 0}) {
      if (arms[side].left > 0) {
        const Vec3 end = stations.back().position;
        const Vec3 heading = heading_of(stations.rbegin(), stations.rend(), width / 4);
        stations.push_back({end + (heading == Vec3{} ? Vec3{1, 0, 0} : heading) * arms[side].left});
      }
      std::ranges::reverse(stations);
    }
    Branch line;
    for (const auto& [position, widths] : stations) {
      line.points.push_back(position);
      line.radii.push_back(widths.x / 2);
      line.min_diameters.push_back(widths.y);
      line.max_diameters.push_back(widths.z);
    }
    return line;
  }

  Index point_at(const BranchEnd& end) const {
    return end.end * (std::ssize(graph_.branches[end.branch].points) - 1);
  }
  const Vec3& position_of(const BranchEnd& end) const {
    return graph_.branches[end.branch].points[point_at(end)];
  }

  void cross_gap(const BranchEnd& shore, Arm& arm) const {
    arm.add({position_of(shore), {}});
    walk({shore.branch, 1 - shore.end}, point_at(shore), arm);
  }

  /// The free end that lies best opposite a broken one.
  std::optional<BranchEnd> end_beyond(const BranchEnd& broken, const Finding& gap) const {
    const Vec3 ahead = gap.position - position_of(broken);
    const Vec3 opposite = gap.position + ahead;
    const double reach = std::max(gap.length, distance(opposite, gap.position)) + gap.reference_diameter;
    std::optional<BranchEnd> best;
    double least = reach;
    auto end = std::ranges::lower_bound(free_ends_, opposite.x - reach, {},
                                        [&](const BranchEnd& free) { return position_of(free).x; });
    for (; end != free_ends_.end() && position_of(*end).x <= opposite.x + reach; ++end) {
      const double miss = distance(position_of(*end), opposite);
      if (miss >= least || dot(position_of(*end) - gap.position, ahead) <= 0) continue;
      least = miss;
      best = *end;
    }
    return best;
  }

  /// From a point of a branch toward one of its ends, and on from there.
  void walk(BranchEnd goal, Index point, Arm& arm) const {
    std::vector<Index> passed;
    while (true) {
      const Branch& branch = graph_.branches[goal.branch];
      for (; point >= 0 && point < std::ssize(branch.points) && arm.left > 0; point += 2 * goal.end - 1)
        arm.add(Station::of(branch, point));
      passed.push_back(goal.branch);
      const std::optional<BranchEnd> next = arm.left > 0 ? continuation(goal, passed) : std::nullopt;
      if (!next) return;
      goal = {next->branch, 1 - next->end};
      point = point_at(*next);
    }
  }

  /// Into the branch from one of its ends, over about two diameters.
  Vec3 inward(const BranchEnd& end) const {
    const std::vector<Vec3>& points = graph_.branches[end.branch].points;
    const double reach = 2 * measures_.branches[end.branch].mean_diameter;
    Vec3 chord;
    for (Index i = point_at(end); i >= 0 && i < std::ssize(points) && dot(chord, chord) <= reach * reach;
         i += 1 - 2 * end.end)
      chord = points[i] - position_of(end);
    return chord == Vec3{} ? chord : normalized(chord);
  }

  /// The parent, or else the branch that is widest and straightest.
  std::optional<BranchEnd> continuation(const BranchEnd& arrived, const std::vector<Index>& passed) const {
    const Index node = graph_.branches[arrived.branch].nodes[arrived.end];
    const BranchMeasures& own = measures_.branches[arrived.branch];
    std::optional<BranchEnd> best;
    double highest = -1;
    for (const BranchEnd& other : ends_at_[node]) {
      if (std::ranges::find(passed, other.branch) != passed.end()) continue;
      if (node == own.upstream_node && own.parent == other.branch) return other;
      const double merit =
          measures_.branches[other.branch].mean_diameter * (1 - dot(inward(arrived), inward(other)));
      if (merit <= highest) continue;
      highest = merit;
      best = other;
    }
    return best;
  }

  const Graph& graph_;
  const Measures& measures_;
  std::vector<std::vector<BranchEnd>> ends_at_;
  std::vector<BranchEnd> free_ends_;  ///< By rising x.
};

}  // namespace

std::vector<FindingRoute> finding_routes(const Graph& graph, const Measures& measures, std::size_t count) {
  std::vector<FindingRoute> routes(std::min(count, measures.findings.size()));
  if (routes.empty()) return routes;
  const Walker walker(graph, measures);
  for (std::size_t i = 0; i < routes.size(); ++i) routes[i] = walker.route_of(measures.findings[i]);
  return routes;
}

}  // namespace tubula
