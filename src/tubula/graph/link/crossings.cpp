#include "tubula/graph/link/link.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "tubula/core/vector_math.hpp"
#include "tubula/graph/network.hpp"

namespace tubula {
namespace {

constexpr struct CrossingParameters {
  float min_cosine = 0.766F;  ///< A vessel turns by at most 40 degrees within a crossing.
  float max_link_radii = 6;   ///< Two equal vessels that cross at 20 degrees leave this link.
} kCrossing;

/// From a branch's node at `side` to where it has left the junction behind.
Vec3 branch_direction(const Branch& branch, int side) {
  const auto last = std::ssize(branch.points) - 1;
  const auto at = [&](Index steps) { return branch.points[side == 0 ? steps : last - steps]; };
  const double radius = branch.radii.empty() ? 0 : side == 0 ? branch.radii.front() : branch.radii.back();
  const Index limit = branch.nodes[0] == branch.nodes[1] ? last / 2 : last;
  Index steps = std::min<Index>(6, limit);
  while (steps < limit && distance(at(steps), at(0)) < 3 * radius) ++steps;
  return normalized(at(steps) - at(0));
}

/// The stretch of a path that is just clear of its junction.
struct CrossingArm {
  PathEnd end{};
  int hidden = 0;  ///< Samples before it.
  Vec3f start;
  Vec3f direction;
};

CrossingArm arm_of(const Network& network, const PathEnd& end, float radius) {
  const Path& path = network.paths[end.path];
  const int hidden = std::min(static_cast<int>(radius / network.voxel()) + 2, (path.size() - 1) / 3);
  const int farthest = std::min(2 * hidden + 5, path.size() - 1);
  const Vec3f& start = path.from(end.side, hidden).position;
  return {end, hidden, start, normalized(path.from(end.side, farthest).position - start)};
}

/// The cosine of the sharpest turn on the way in along one arm and out along the other.
float straightness(const CrossingArm& in, const CrossingArm& out) {
  const Vec3f chord = normalized(out.start - in.start);
  return std::min({-dot(in.direction, chord), dot(out.direction, chord), -dot(in.direction, out.direction)});
}

/// Where the chord from a to b crosses that from c to d.
std::optional<Vec3f> intersection(const Vec3f& a, const Vec3f& b, const Vec3f& c, const Vec3f& d) {
  const float area = cross(b - a, d - c).z;
  const float along_first = cross(c - a, d - c).z / area;
  const float along_second = cross(c - a, b - a).z / area;
  if (!(along_first > 0 && along_first < 1 && along_second > 0 && along_second < 1)) return std::nullopt;
  return a + (b - a) * along_first;
}

struct Crossing {
  float straightness;
  int link;
  std::array<CrossingArm, 4> arms;
  Vec3f centre;
};

std::optional<Crossing> crossing_at(const Network& network, const NodeEnds& ends, int link) {
  const Path& path = network.paths[link];
  const auto [first, second] = path.nodes;
  if (path.is_ring() || ends[first].size() != 3 || ends[second].size() != 3) return std::nullopt;
  const float radius = std::max(network.radius_at(ends[first]), network.radius_at(ends[second]));
  if (path.length() > kCrossing.max_link_radii * radius) return std::nullopt;

  std::array<CrossingArm, 4> arms;
  CrossingArm* next = arms.data();
  for (const int node : path.nodes) {
    for (const PathEnd& end : ends[node]) {
      if (end.path != link) *next++ = arm_of(network, end, radius);
    }
  }
  for (const int partner : {2, 3}) {
    const CrossingArm& other = arms[5 - partner];
    const float least = std::min(straightness(arms[0], arms[partner]), straightness(arms[1], other));
    if (least < kCrossing.min_cosine) continue;
    if (const auto centre = intersection(arms[0].start, arms[partner].start, arms[1].start, other.start))
      return Crossing{least, link, arms, *centre};
  }
  return std::nullopt;
}

/// Replaces what the junction hid of an arm by a straight run to the crossing.
void reconnect(Path& path, const CrossingArm& arm, const Vec3f& centre) {
  for (int step = 0; step < std::max(arm.hidden, 1); ++step) {
    const float share = static_cast<float>(step) / static_cast<float>(std::max(arm.hidden, 1));
    path.from(arm.end.side, step).position = centre + (arm.start - centre) * share;
  }
}

}  // namespace

std::vector<bool> find_crossings(const Graph& graph) {
  std::vector<bool> crossings(graph.nodes.size());
  if (graph.dimension != 2) return crossings;
  const std::vector<int> degrees = graph.degrees();
  std::vector<std::vector<Vec3>> directions(graph.nodes.size());
  std::vector<std::array<int, 2>> kinds(graph.nodes.size());
  for (const Branch& branch : graph.branches) {
    for (const int side : {0, 1}) {
      if (branch.name == kArteryName || branch.name == kVeinName)
        ++kinds[branch.nodes[side]][branch.name == kVeinName ? 1 : 0];
      if (degrees[branch.nodes[side]] == 4 && branch.points.size() > 1)
        directions[branch.nodes[side]].push_back(branch_direction(branch, side));
    }
  }
  for (std::size_t node = 0; node < crossings.size(); ++node) {
    std::vector<Vec3>& around = directions[node];
    crossings[node] = degrees[node] == 4 && kinds[node] == std::array{2, 2};
    if (around.size() != 4 || kinds[node][0] + kinds[node][1] == 4) continue;
    std::ranges::sort(around, {}, [](const Vec3& way) { return std::atan2(way.y, way.x); });
    crossings[node] = -dot(around[0], around[2]) >= kCrossing.min_cosine &&
                      -dot(around[1], around[3]) >= kCrossing.min_cosine;
  }
  return crossings;
}

bool merge_crossings(const Context& context, Network& network) {
  if (network.geometry.dimension() != 2) return false;
  const auto ends = network.ends_at_nodes();
  std::vector<Crossing> crossings;
  for (int link = 0; link < std::ssize(network.paths); ++link) {
    if (const auto crossing = crossing_at(network, ends, link)) crossings.push_back(*crossing);
  }
  std::ranges::stable_sort(crossings, std::greater(), &Crossing::straightness);

  std::vector<bool> marked(network.paths.size());
  std::vector<bool> taken(network.node_count);
  for (const Crossing& crossing : crossings) {
    const auto [kept, dropped] = network.paths[crossing.link].nodes;
    if (taken[kept] || taken[dropped]) continue;
    taken[kept] = taken[dropped] = marked[crossing.link] = true;
    for (const CrossingArm& arm : crossing.arms) {
      Path& path = network.paths[arm.end.path];
      path.nodes[arm.end.side] = kept;
      reconnect(path, arm, crossing.centre);
    }
  }
  return network.remove(context, marked);
}

}  // namespace tubula
