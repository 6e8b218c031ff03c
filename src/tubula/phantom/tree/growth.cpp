#include "tubula/phantom/tree/shapes.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numbers>
#include <numeric>
#include <utility>

// Every growing tip owns a territory, which is a cloud of points, and a number of leaves. A bifurcation
// divides both, and each child steers toward the middle of its share. Drafts that collide are drawn again.

namespace tubula {
namespace {

// Lengths are in mm.
constexpr double kRootRadius = 3;
constexpr double kThinnestRadius = 0.5;
constexpr double kLeafRadius = 0.75;  // Where a leaf starts.
constexpr double kStep = 0.25;
constexpr double kClearance = 2;  // Between the walls of two branches, away from a junction that they share.
constexpr double kVolumePerLeaf = 25000;
constexpr Index kMostLeaves = 2000;
constexpr Index kPointsPerLeaf = 12;
constexpr int kDraftsPerBifurcation = 150;
constexpr int kTrees = 12;

struct Territory {
  std::vector<Vec3> points;

  Index leaves() const { return std::ssize(points) / kPointsPerLeaf; }
  Vec3 middle() const {
    return std::accumulate(points.begin(), points.end(), Vec3{}) / static_cast<double>(points.size());
  }
};

/// A branch with what its children need to know.
struct Shoot {
  Branch branch;
  Box box;
  Vec3 heading;  ///< At its end.
  Territory territory;
};

Vec3 part_across(const Vec3& vector, const Vec3& axis) {
  return vector - axis * dot(vector, axis);
}

/// The first territory gets the `first_leaves` that lie furthest along `normal`, and the other the rest.
std::array<Territory, 2> divide(Territory whole, const Vec3& normal, Index first_leaves) {
  std::ranges::sort(whole.points, {}, [&](const Vec3& point) { return -dot(point, normal); });
  const auto cut = whole.points.begin() + first_leaves * kPointsPerLeaf;
  return {Territory{{whole.points.begin(), cut}}, Territory{{cut, whole.points.end()}}};
}

/// Whether the new branch comes too near to the other one, which may be its parent or its sibling.
bool collide(const Shoot& shoot, const Shoot& other) {
  const Box near = other.box.grown(kClearance);
  for (int axis = 0; axis < 3; ++axis) {
    if (shoot.box.low[axis] > near.high[axis] || shoot.box.high[axis] < near.low[axis]) return false;
  }
  const Branch& a = shoot.branch;
  const Branch& b = other.branch;
  const Vec3& junction = a.points.front();
  const bool joined = junction == b.points.front() || junction == b.points.back();
  for (std::size_t i = 0; i < a.points.size(); i += 2) {
    for (std::size_t j = 0; j < b.points.size(); j += 2) {
      const double apart = distance(a.points[i], b.points[j]);
      if (apart >= a.radii[i] + b.radii[j] + kClearance) continue;
      // Joined branches must keep parting, at 45 degrees or more, until they are clear of each other.
      constexpr double kSineOfHalfAngle = 0.38;
      if (!joined ||
          apart < kSineOfHalfAngle * (distance(a.points[i], junction) + distance(b.points[j], junction)))
        return true;
    }
  }
  return false;
}

class Grower {
 public:
  Grower(const Box& room, Index leaves, Random random) : room_(room), leaves_(leaves), random_(random) {
    const Vec3 extent = room.high - room.low;
    root_radius_ = std::clamp(std::min({extent.x, extent.y, extent.z}) / 12, 1.0, kRootRadius);
  }

  Graph grow() {
    if (!plant()) return {};
    for (std::size_t next = 0; next < shoots_.size();) {
      const Shoot& parent = shoots_[next++];
      if (parent.territory.leaves() < 2) continue;
      for (int draft = 0; draft < kDraftsPerBifurcation; ++draft) {
        if (bifurcate(parent)) break;
      }
    }
    // Branch i ends at node i + 1.
    Graph graph;
    graph.nodes.push_back({NodeKind::end, shoots_.front().branch.points.front()});
    for (Shoot& shoot : shoots_) {
      if (shoot.branch.nodes[0] != 0) graph.nodes[shoot.branch.nodes[0]].kind = NodeKind::junction;
      graph.nodes.push_back({NodeKind::end, shoot.branch.points.back()});
      graph.branches.push_back(std::move(shoot.branch));
    }
    return graph;
  }

 private:
  /// A power law in the leaves that a branch feeds, like Murray's, from the leaves' radius to the root's.
  double radius_for(Index leaves) const {
    const double rank = std::log(static_cast<double>(leaves)) / std::log(static_cast<double>(leaves_));
    return kLeafRadius * std::pow(root_radius_ / kLeafRadius, rank);
  }

  /// A smooth curve that leaves `start` along `heading` and winds toward the middle of the territory.
  Shoot draw(const Vec3& start, Vec3 heading, double radius, double shortest, Territory territory) {
    const bool leaf = territory.leaves() == 1;
    const Vec3 toward = territory.middle() - start;
    const Vec3 goal = normalized(toward) + random_.direction() * 0.3;
    const double share = leaf ? random_.uniform(0.6, 1.2) : random_.uniform(0.3, 0.65);
    const double length = std::max(shortest * random_.uniform(1, 1.4), share * norm(toward));
    const double taper = leaf ? random_.uniform(0.6, 0.85) : random_.uniform(0.85, 0.97);
    const double end_radius = std::max(kThinnestRadius, radius * taper);
    const double most_curvature = 1 / (6 + 4 * radius);
    const std::array sway{random_.direction(), random_.direction()};
    const double wavenumber = 2 * std::numbers::pi / random_.uniform(14 + 6 * radius, 30 + 10 * radius);

    const auto steps = static_cast<Index>(std::ceil(length / kStep));
    Shoot shoot{.box = {start, start}, .territory = std::move(territory)};
    Vec3 position = start;
    for (Index step = 0; step <= steps; ++step) {
      shoot.branch.points.push_back(position);
      shoot.branch.radii.push_back(
          std::lerp(radius, end_radius, static_cast<double>(step) / static_cast<double>(steps)));
      shoot.box = shoot.box.joined(Box{position, position}.grown(shoot.branch.radii.back()));
      position += heading * kStep;
      const double phase = wavenumber * kStep * static_cast<double>(step);
      const Vec3 turn =
          part_across(goal + (sway[0] * std::cos(phase) + sway[1] * std::sin(phase)) * 0.8, heading);
      heading = normalized(heading + turn * (kStep * most_curvature / std::max(1.0, norm(turn))));
    }
    shoot.heading = heading;
    return shoot;
  }

  bool fits(const Shoot& shoot) const {
    if (!room_.contains(shoot.box)) return false;
    if (shoot.territory.leaves() > 1) {
      const Vec3 ahead = shoot.branch.points.back() + shoot.heading * 6;
      if (!room_.contains(Box{ahead, ahead}.grown(shoot.branch.radii.back()))) return false;
    }
    return std::ranges::none_of(shoots_, [&](const Shoot& other) { return collide(shoot, other); });
  }

  void adopt(Shoot shoot, Index start_node) {
    shoot.branch.nodes = {start_node, std::ssize(shoots_) + 1};
    shoots_.push_back(std::move(shoot));
  }

  /// The root starts near one face of the room.
  bool plant() {
    Territory all;
    for (Index i = 0; i < leaves_ * kPointsPerLeaf; ++i)
      all.points.push_back(random_.in_box(room_.low, room_.high));
    const Box starts = room_.grown(-root_radius_ - 1);
    for (int draft = 0; draft < kDraftsPerBifurcation; ++draft) {
      Vec3 start = random_.in_box(starts.low, starts.high);
      const auto axis = static_cast<int>(random_.below(3));
      start[axis] = random_.below(2) == 0 ? starts.low[axis] : starts.high[axis];
      const Vec3 heading = normalized(normalized(all.middle() - start) + random_.direction() * 0.4);
      Shoot root = draw(start, heading, root_radius_, 6 * root_radius_, all);
      if (!fits(root)) continue;
      adopt(std::move(root), 0);
      return true;
    }
    return false;
  }

  bool bifurcate(const Shoot& parent) {
    const Vec3& junction = parent.branch.points.back();
    const double parent_radius = parent.branch.radii.back();
    const auto leaves = static_cast<double>(parent.territory.leaves());
    const double minor_share = random_.below(3) == 0 ? 0.5 : random_.uniform(0.05, 0.45);
    const Vec3 normal = random_.direction_across(normalized(parent.territory.middle() - junction));
    auto shares = divide(parent.territory, normal, std::max<Index>(1, std::lround(minor_share * leaves)));

    std::array<double, 2> radii{};
    for (int i = 0; i < 2; ++i) {
      const double radius = radius_for(shares[i].leaves()) * random_.uniform(0.9, 1.15);
      radii[i] = std::max(kThinnestRadius, std::min(radius, 0.97 * parent_radius));
    }
    const Vec3 apart = normalized(shares[0].middle() - shares[1].middle()) + random_.direction() * 0.4;
    const Vec3 side = normalized(part_across(apart, parent.heading));
    // The thinner child turns the further from the parent's heading.
    const double opening = random_.uniform(50, 110) * kDegree;
    const double first_turn = opening * radii[1] * radii[1] / (radii[0] * radii[0] + radii[1] * radii[1]);
    const std::array turns{first_turn, first_turn - opening};

    std::array<Shoot, 2> children;
    for (int i = 0; i < 2; ++i) {
      const Vec3 heading = parent.heading * std::cos(turns[i]) + side * std::sin(turns[i]);
      children[i] = draw(junction, heading, radii[i], 3 * parent_radius + 5, std::move(shares[i]));
      if (!fits(children[i])) return false;
    }
    if (collide(children[0], children[1])) return false;
    for (Shoot& child : children) adopt(std::move(child), parent.branch.nodes[1]);
    return true;
  }

  Box room_;
  Index leaves_;
  Random random_;
  double root_radius_;
  std::deque<Shoot> shoots_;  // References stay valid while it grows.
};

}  // namespace

Graph grow_tree(const Box& room, Random random) {
  const Vec3 extent = room.high - room.low;
  const double wanted = extent.x * extent.y * extent.z / kVolumePerLeaf * random.uniform(0.86, 1.14);
  const Index leaves = std::lround(std::clamp(wanted, 3.0, static_cast<double>(kMostLeaves)));
  // A tip that finds no space loses its whole subtree, so a stunted tree is grown again.
  const Index enough_branches = 2 * (leaves - leaves / 20) - 1;
  Graph best;
  for (int tree = 0; tree < kTrees && std::ssize(best.branches) < enough_branches; ++tree) {
    Graph graph = Grower(room, leaves, random.fork(tree)).grow();
    if (graph.branches.size() > best.branches.size()) best = std::move(graph);
  }
  return best;
}

}  // namespace tubula
