#include "tubula/graph/link/labels.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tubula/core/vector_math.hpp"

namespace tubula {
namespace {

/// A part of a branch with one label, by distance along it.
struct LabelRun {
  Index label = 0;
  double begin = 0;
  double end = 0;

  double length() const { return end - begin; }
};

using LabelRuns = std::vector<LabelRun>;

/// A branch, addressed by the distance from its first point.
class ArcLength {
 public:
  explicit ArcLength(const Branch& branch) : branch_(branch), marks_(branch.points.size()) {
    for (std::size_t i = 1; i < marks_.size(); ++i)
      marks_[i] = marks_[i - 1] + distance(branch.points[i - 1], branch.points[i]);
  }

  double length() const { return marks_.back(); }
  Vec3 position(double along) const { return at(branch_.points, along); }
  double radius(double along) const { return at(branch_.radii, along); }

  /// Adds the points after `begin` and up to `end` to `piece`, and the one at `begin` if it has none yet.
  void copy(double begin, double end, Branch& piece) const {
    constexpr double kSamePoint = 1e-9;
    const auto add = [&](double along) {
      piece.points.push_back(position(along));
      for (const auto profile : Branch::kProfiles) {
        if (!(branch_.*profile).empty()) (piece.*profile).push_back(at(branch_.*profile, along));
      }
    };
    if (piece.points.empty()) add(begin);
    for (auto mark = std::ranges::upper_bound(marks_, begin + kSamePoint);
         mark != marks_.end() && *mark < end - kSamePoint; ++mark)
      add(*mark);
    add(end);
  }

 private:
  template <class T>
  T at(const std::vector<T>& values, double along) const {
    const auto next = static_cast<std::size_t>(std::ranges::upper_bound(marks_, along) - marks_.begin());
    if (next == marks_.size()) return values.back();
    const double share = (along - marks_[next - 1]) / (marks_[next] - marks_[next - 1]);
    return values[next - 1] + (values[next] - values[next - 1]) * share;
  }

  const Branch& branch_;
  std::vector<double> marks_;
};

Index nearest_offset(const Geometry& grid, const Vec3& position) {
  const Vec3 index = grid.world_to_index(position);
  Index offset = 0;
  for (int axis = 2; axis >= 0; --axis)
    offset = offset * grid.size[axis] + std::clamp<Index>(std::llround(index[axis]), 0, grid.size[axis] - 1);
  return offset;
}

/// Adds a run, so that it meets the last halfway across any gap.
void append_run(LabelRuns& runs, LabelRun run) {
  if (runs.empty()) {
    run.begin = 0;
  } else if (runs.back().label == run.label) {
    runs.back().end = run.end;
    return;
  } else {
    run.begin = runs.back().end = (runs.back().end + run.begin) / 2;
  }
  runs.push_back(run);
}

/// The labels under each branch, read four times a voxel.
std::vector<LabelRuns> read_runs(const Graph& graph, const Geometry& grid, const LabelLookup& look_up) {
  std::vector<Index> offsets;
  std::vector<double> places;
  std::vector<std::size_t> ends;
  for (const Branch& branch : graph.branches) {
    const ArcLength arc(branch);
    const auto steps = static_cast<int>(4 * arc.length() / grid.finest_spacing()) + 1;
    for (int step = 0; step <= steps; ++step) {
      places.push_back(step == steps ? arc.length() : arc.length() * step / steps);
      offsets.push_back(nearest_offset(grid, arc.position(places.back())));
    }
    ends.push_back(offsets.size());
  }
  const std::vector<std::optional<Index>> labels = look_up(offsets);
  std::vector<LabelRuns> all(graph.branches.size());
  for (std::size_t id = 0, sample = 0; id < all.size(); ++id) {
    for (; sample < ends[id]; ++sample) {
      if (const auto& label = labels[sample]) append_run(all[id], {*label, places[sample], places[sample]});
    }
    if (!all[id].empty()) all[id].back().end = places[sample - 1];
  }
  return all;
}

/// Decides which of the changes of label along a branch are borders.
class BorderFinder {
 public:
  BorderFinder(const Graph& graph, std::vector<LabelRuns> runs, double voxel)
      : graph_(graph), runs_(std::move(runs)), voxel_(voxel), ends_(graph.nodes.size()) {
    for (std::size_t id = 0; id < graph.branches.size(); ++id) {
      for (const int side : {0, 1}) ends_[graph.branches[id].nodes.at(side)].push_back({id, side});
    }
  }

  LabelRuns runs_of(std::size_t id) const {
    LabelRuns runs = runs_[id];
    if (runs.size() < 2) return runs;
    const Branch& branch = graph_.branches[id];
    const ArcLength arc(branch);
    // Short runs go first, so that those which they interrupt have grown by the time they are judged.
    const double widest = 2 * std::ranges::max(branch.radii);
    for (double longest = voxel_ / 4; longest < 2 * std::max(widest, 2 * voxel_); longest *= 2)
      runs = without_noise(runs, arc, longest, graph_.nodes[branch.nodes[0]].kind == NodeKind::loop);
    for (const int side : {0, 1}) leave_junction({id, side}, arc, runs);
    runs.front().begin = 0;
    runs.back().end = arc.length();
    return runs;
  }

 private:
  struct BranchEnd {
    std::size_t branch;
    int side;
  };

  /// A run is noise if the voxels cannot resolve it, if it is a speck within another label, or if it is
  /// shorter than the vessel is wide and its label has a longer run. The first and last of a ring are one.
  LabelRuns without_noise(const LabelRuns& runs, const ArcLength& arc, double longest, bool is_ring) const {
    std::map<Index, double> best;
    for (const LabelRun& run : runs) best[run.label] = std::max(best[run.label], run.length());
    const double main_length = std::ranges::max(runs, {}, &LabelRun::length).length();
    const bool wraps = is_ring && runs.front().label == runs.back().label;
    LabelRuns kept;
    for (std::size_t i = 0; i < runs.size(); ++i) {
      const LabelRun& run = runs[i];
      const bool is_inner = i > 0 && i + 1 < runs.size();
      const double radius = arc.radius((run.begin + run.end) / 2);
      const double least = run.length() < best[run.label]                       ? 2 * radius
                           : is_inner && runs[i - 1].label == runs[i + 1].label ? radius
                                                                                : 0;
      const bool is_noise = run.length() < std::min({longest, main_length, std::max(least, 1.5 * voxel_)});
      if (!is_noise || (wraps && !is_inner)) append_run(kept, run);
    }
    kept.back().end = arc.length();
    return kept;
  }

  /// Whether a point lies in the tube of a branch, near one of its ends.
  bool holds(const BranchEnd& end, const Vec3& point) const {
    const Branch& branch = graph_.branches[end.branch];
    const std::size_t count = branch.points.size();
    const Vec3& node = end.side == 0 ? branch.points.front() : branch.points.back();
    for (std::size_t step = 0; step < count; ++step) {
      const std::size_t i = end.side == 0 ? step : count - 1 - step;
      if (distance(branch.points[i], node) > distance(point, node) + voxel_) break;
      // A wall flares toward a branch, and people draw the border by eye.
      if (distance(branch.points[i], point) < 1.25 * branch.radii[i] + voxel_) return true;
    }
    return false;
  }

  bool starts_with(const BranchEnd& end, Index label) const {
    const LabelRuns& runs = runs_[end.branch];
    for (std::size_t step = 0; step < std::min<std::size_t>(runs.size(), 2); ++step) {
      if (runs[end.side == 0 ? step : runs.size() - 1 - step].label == label) return true;
    }
    return false;
  }

  /// Drops the runs at one end that only carry the label of another branch, inside that branch.
  void leave_junction(const BranchEnd& own, const ArcLength& arc, LabelRuns& runs) const {
    const Branch& branch = graph_.branches[own.branch];
    const Index node = branch.nodes.at(own.side);
    if (graph_.nodes[node].kind != NodeKind::junction) return;
    const bool is_link = graph_.nodes[branch.nodes.at(1 - own.side)].kind == NodeKind::junction;
    while (runs.size() > 1) {
      const LabelRun& run = own.side == 0 ? runs.front() : runs.back();
      const double change = own.side == 0 ? run.end : run.begin;
      // The other half of a link is the other junction's.
      if (is_link && (own.side == 0) != (2 * change < arc.length())) return;
      bool is_inside = false;
      bool is_foreign = false;
      for (const BranchEnd& other : ends_[node]) {
        if (other.branch == own.branch && other.side == own.side) continue;
        is_inside = is_inside || holds(other, arc.position(change));
        is_foreign = is_foreign || starts_with(other, run.label);
      }
      if (!is_inside || !is_foreign) return;
      runs.erase(own.side == 0 ? runs.begin() : runs.end() - 1);
    }
  }

  const Graph& graph_;
  std::vector<LabelRuns> runs_;
  double voxel_;
  std::vector<std::vector<BranchEnd>> ends_;
};

/// Adds the pieces of a branch to `graph`, with the nodes between them.
void add_pieces(const Branch& branch, const LabelRuns& runs, Graph& graph) {
  const ArcLength arc(branch);
  const bool is_ring = graph.nodes[branch.nodes[0]].kind == NodeKind::loop;
  // A ring's anchor is anywhere, so it moves to the first border.
  const bool wraps = is_ring && runs.front().label == runs.back().label;
  if (is_ring) graph.nodes[branch.nodes[0]] = {NodeKind::border, arc.position(wraps ? runs[0].end : 0)};
  Index from = branch.nodes[0];
  for (std::size_t i = wraps ? 1 : 0; i < runs.size(); ++i) {
    const bool is_last = i + 1 == runs.size();
    Branch piece = branch.namesake({from, is_last ? branch.nodes[1] : std::ssize(graph.nodes)});
    piece.label = runs[i].label;
    arc.copy(runs[i].begin, runs[i].end, piece);
    if (is_last && wraps) arc.copy(0, runs[0].end, piece);
    if (!is_last) graph.nodes.push_back({NodeKind::border, piece.points.back()});
    from = piece.nodes[1];
    graph.branches.push_back(std::move(piece));
  }
}

}  // namespace

void label_branches(Graph& graph, const Geometry& grid, const LabelLookup& look_up) {
  const BorderFinder finder(graph, read_runs(graph, grid, look_up), grid.coarsest_spacing());
  std::vector<LabelRuns> runs(graph.branches.size());
  for (std::size_t id = 0; id < runs.size(); ++id) runs[id] = finder.runs_of(id);
  std::vector<Branch> whole = std::exchange(graph.branches, {});
  for (std::size_t id = 0; id < runs.size(); ++id) {
    if (runs[id].size() > 1) {
      add_pieces(whole[id], runs[id], graph);
      continue;
    }
    if (!runs[id].empty()) whole[id].label = runs[id][0].label;
    graph.branches.push_back(std::move(whole[id]));
  }
}

void name_branches(Graph& graph, const std::map<Index, std::string>& names,
                   std::vector<std::string>& warnings) {
  bool any_applies = false;
  for (Branch& branch : graph.branches) {
    const auto found = branch.label ? names.find(*branch.label) : names.end();
    if (found == names.end()) continue;
    branch.name = found->second;
    any_applies = true;
  }
  if (!any_applies && !names.empty() && !graph.branches.empty())
    warnings.emplace_back("none of the names is for a label of this mask; check that they belong together");
}

}  // namespace tubula
