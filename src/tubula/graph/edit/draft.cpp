#include "tubula/graph/edit/draft.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "tubula/core/message.hpp"
#include "tubula/core/tube_segment.hpp"
#include "tubula/graph/measure/hierarchy.hpp"

namespace tubula {
namespace {

/// How far from the axis a point may be, in radii, or in steps where a vessel is thinner than those.
constexpr double kPointingReach = 3;
/// The share of a step, or of a branch, within which a cut is at its end.
constexpr double kNegligibleShare = 1e-4;

template <class Function>
void for_each_series(const Function& function) {
  function(&Branch::points);
  for (const auto member : Branch::kProfiles) function(member);
}

}  // namespace

std::string point_text(const Vec3& point, int dimension) {
  return fmt::format("{:g},{:g}{}", point.x, point.y, dimension == 3 ? fmt::format(",{:g}", point.z) : "");
}

Draft::Draft(const Graph& original, std::vector<Index> root_nodes)
    : graph_{original.dimension, original.units, original.nodes},
      root_nodes_(std::move(root_nodes)),
      states_(original.nodes.size()),
      vessels_(original.branches.size()) {
  for (const Branch& branch : original.branches) add_piece(branch, std::ssize(origins_));
}

Index Draft::add_node(const Vec3& position) {
  graph_.nodes.push_back({NodeKind::border, position});
  states_.emplace_back();
  return std::ssize(states_) - 1;
}

void Draft::add_piece(Branch piece, Index origin) {
  for (const Index node : piece.nodes) ++states_[node].degree;
  graph_.branches.push_back(std::move(piece));
  origins_.push_back(origin);
  removed_.push_back(false);
}

void Draft::detach(Index node) {
  if (states_[node].degree-- > 2) states_[node].was_junction = true;
}

void Draft::remove(Index piece) {
  if (removed_[piece]) return;
  removed_[piece] = true;
  for (const Index node : graph_.branches[piece].nodes) detach(node);
}

std::vector<Index> Draft::pieces_of(Index id) const {
  std::vector<Index> pieces;
  for (Index piece = 0; piece < std::ssize(origins_); ++piece) {
    if (origins_[piece] == id) pieces.push_back(piece);
  }
  return pieces;
}

std::optional<Spot> Draft::nearest_spot(const std::vector<Index>& pieces, const Vec3& point) const {
  std::optional<Spot> nearest;
  for (const Index piece : pieces) {
    if (removed_[piece]) continue;
    const std::vector<Vec3>& points = graph_.branches[piece].points;
    double along = 0;
    for (std::size_t step = 0; step == 0 || step + 1 < points.size(); ++step) {
      const TubeSegment segment{points[step], points[std::min(step + 1, points.size() - 1)]};
      const double fraction = segment.nearest_fraction(point);
      const double gap = distance(point, segment.position_at(fraction));
      const double length = distance(segment.start, segment.end);
      if (!nearest || gap < nearest->gap) nearest = {piece, step, fraction, along + fraction * length, gap};
      along += length;
    }
  }
  return nearest;
}

Spot Draft::locate(const Vec3& point, std::string_view role) const {
  const auto refusal = [&](const std::string& fault) {
    return usage_error("the {} at {} {}", role, point_text(point, graph_.dimension), fault);
  };
  if (!std::isfinite(norm(point))) throw refusal("is not a finite point; correct it");
  std::vector<Index> all(origins_.size());
  std::iota(all.begin(), all.end(), 0);
  const auto spot = nearest_spot(all, {point.x, point.y, graph_.dimension == 3 ? point.z : 0});
  if (!spot) throw refusal("has no branch to lie on, as none is left");
  const Branch& branch = graph_.branches[spot->piece];
  const double radius = branch.radii[spot->step];
  // Points may be far apart along a straight stretch of another program's graph.
  const double reach = kPointingReach * std::clamp(branch.mean_step(), radius, kPointingReach * radius);
  if (spot->gap <= reach + kNegligibleShare * branch.mean_step()) return *spot;
  throw refusal(
      fmt::format("is {:.3g} {} from the nearest branch that is left; give a point in a vessel, in {}",
                  spot->gap, tubula::name(graph_.units), graph_.units == Units::mm ? "mm (LPS)" : "pixels"));
}

Index Draft::cut(const Spot& spot) {
  Branch& head = graph_.branches[spot.piece];
  const bool at_start = spot.fraction < kNegligibleShare && spot.step > 0;
  const bool at_next = spot.fraction > 1 - kNegligibleShare && spot.step + 2 < head.points.size();
  const Index seam = static_cast<Index>(spot.step) + (at_start ? 0 : 1);
  Branch tail = head.namesake({});
  for_each_series([&](auto member) {
    auto& values = head.*member;
    if (values.empty()) return;
    if (!at_start && !at_next)
      values.insert(values.begin() + seam,
                    values[seam - 1] + (values[seam] - values[seam - 1]) * spot.fraction);
    (tail.*member).assign(values.begin() + seam, values.end());
    values.resize(seam + 1);
  });
  const Index node = add_node(head.points.back());
  tail.nodes = {node, std::exchange(head.nodes[1], node)};
  --states_[tail.nodes[1]].degree;
  ++states_[node].degree;
  add_piece(std::move(tail), origins_[spot.piece]);
  return node;
}

Index Draft::node_at(const Spot& spot) {
  const Branch& branch = graph_.branches[spot.piece];
  const double length = branch.length();
  if (spot.along <= std::min(branch.radii.front(), length / 4)) return branch.nodes[0];
  if (length - spot.along <= std::min(branch.radii.back(), length / 4)) return branch.nodes[1];
  return cut(spot);
}

void Draft::split(const Vec3& point) {
  const Spot spot = locate(point, "split");
  const double length = graph_.branches[spot.piece].length();
  if (std::min(spot.along, length - spot.along) <= kNegligibleShare * length) {
    throw usage_error("the split at {} is where branch {} ends already; give a point along it",
                      point_text(point, graph_.dimension), origins_[spot.piece]);
  }
  cut(spot);
}

void Draft::make_one_vessel(Index first, Index second) {
  const Branch& other = graph_.branches[second];
  const std::optional<Index> label =
      graph_.branches[first].label ? graph_.branches[first].label : other.label;
  const std::string text = graph_.branches[first].name.empty() ? other.name : graph_.branches[first].name;
  vessels_.join(static_cast<int>(first), static_cast<int>(second));
  name(first, text);
  for (std::size_t piece = 0; piece < origins_.size(); ++piece) {
    if (vessels_.find(static_cast<int>(origins_[piece])) == vessels_.find(static_cast<int>(first)))
      graph_.branches[piece].label = label;
  }
}

void Draft::name(Index id, const std::string& text) {
  const int vessel = vessels_.find(static_cast<int>(id));
  for (std::size_t piece = 0; piece < origins_.size(); ++piece) {
    if (vessels_.find(static_cast<int>(origins_[piece])) == vessel) graph_.branches[piece].name = text;
  }
}

bool Draft::join_at_shared_node(Index first, Index second) {
  for (const Index a : pieces_of(first)) {
    for (const Index b : pieces_of(second)) {
      std::array<Index, 2>& ours = graph_.branches[a].nodes;
      std::array<Index, 2>& theirs = graph_.branches[b].nodes;
      auto* const shared = std::ranges::find_first_of(ours, theirs);
      if (shared == ours.end()) continue;
      const Index node = *shared;
      if (states_[node].degree == 3) {
        throw usage_error(
            "branches {} and {} cannot become one, as a third leaves their junction; delete that one, or "
            "give the two the same name",
            first, second);
      }
      if (states_[node].degree > 3) {
        // Two vessels only touch here, so they part.
        *shared = *std::ranges::find(theirs, node) = add_node(Vec3(graph_.nodes[node].position));
        states_.back().degree = 2;
        detach(node);
        detach(node);
      }
      states_[*shared].is_fused = true;
      make_one_vessel(first, second);
      return true;
    }
  }
  return false;
}

void Draft::bridge(Index piece, int side, const Spot& target) {
  const Index node = node_at(target);
  const Branch& from = graph_.branches[piece];
  const Branch& to = graph_.branches[target.piece];
  const bool is_end_to_end = states_[node].degree == 1;
  const Vec3 goal = graph_.nodes[node].position;
  const double gap = distance(side == 0 ? from.points.front() : from.points.back(), goal);
  const double stride = std::max(from.mean_step(), to.mean_step());
  const double steps = stride > 0 ? std::clamp(std::ceil(gap / stride), 1.0, 1e6) : 1;
  Branch link = from.namesake({from.nodes[side], node});
  for_each_series([&](auto member) {
    const auto& ours = from.*member;
    const auto& theirs = to.*member;
    if (ours.empty()) return;
    const auto start = side == 0 ? ours.front() : ours.back();
    auto end = !is_end_to_end || theirs.empty() ? start
               : to.nodes[0] == node            ? theirs.front()
                                                : theirs.back();
    if constexpr (std::is_same_v<decltype(end), Vec3>) end = goal;
    for (int i = 0; gap > 0 && i < steps; ++i) (link.*member).push_back(start + (end - start) * (i / steps));
    (link.*member).push_back(end);
  });
  states_[link.nodes[0]].is_fused = true;
  states_[node].is_fused = is_end_to_end;
  add_piece(std::move(link), origins_[piece]);
}

void Draft::join(Index first, Index second) {
  if (join_at_shared_node(first, second)) return;
  struct Reach {
    Index piece;
    int side;
    Spot target;
  };
  std::optional<Reach> shortest;
  for (const auto& [id, other] : {std::pair(first, second), std::pair(second, first)}) {
    for (const Index piece : pieces_of(id)) {
      for (const int side : {0, 1}) {
        const Index node = graph_.branches[piece].nodes[side];
        if (states_[node].degree != 1) continue;
        const auto target = nearest_spot(pieces_of(other), graph_.nodes[node].position);
        if (target && (!shortest || target->gap < shortest->target.gap)) shortest = {piece, side, *target};
      }
    }
  }
  if (!shortest) {
    throw usage_error("branches {} and {} do not meet, and neither has a free end to join them by", first,
                      second);
  }
  bridge(shortest->piece, shortest->side, shortest->target);
  if (states_[graph_.branches.back().nodes[1]].is_fused) make_one_vessel(first, second);
}

bool Draft::has_root() const {
  return std::ranges::any_of(root_nodes_, [&](Index node) { return states_[node].degree > 0; });
}

Graph Draft::finish() const {
  Graph left{graph_.dimension, graph_.units, graph_.nodes};
  for (std::size_t piece = 0; piece < origins_.size(); ++piece) {
    if (!removed_[piece]) left.branches.push_back(graph_.branches[piece]);
  }
  const Meetings meetings = meetings_at_nodes(left);
  std::vector<bool> passed(states_.size());
  for (Index node = 0; node < meetings.count(); ++node) {
    if (meetings.at(node).size() != 2) continue;
    const Branch& a = left.branches[meetings.at(node)[0] / 2];
    const Branch& b = left.branches[meetings.at(node)[1] / 2];
    passed[node] =
        states_[node].is_fused || (states_[node].was_junction && a.label == b.label && a.name == b.name);
  }
  std::vector<Vec3> roots;
  for (const Index node : root_nodes_) {
    if (states_[node].degree == 0 || states_[node].is_fused) continue;
    passed[node] = false;
    roots.push_back(graph_.nodes[node].position);
  }
  Graph result = chain_through(left, passed).graph;
  result.roots = std::move(roots);
  renumber_nodes(result);
  return result;
}

}  // namespace tubula
