#include "tubula/segment/airway/stages.hpp"

#include <algorithm>
#include <span>

#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula::airway {
namespace {

constexpr Index kSmoothing = 3;          ///< Rings each way. A cut through a fork is far too wide.
constexpr float kLeastSide = 20;         ///< In mm of narrow airway. A side branch with less is a spur.
constexpr float kShortestTrachea = 100;  ///< In mm, from a small adult's carina to the vocal cords.
constexpr float kAboveCords = 1.25F;  ///< The throat is at least this much wider than the vocal cords leave.
constexpr float kPharynx = 1.5F;      ///< No part of a trachea is this much wider than its median.
constexpr float kNarrowestPharynx = 10;  ///< A radius in mm. Less is a trachea above a lone main bronchus.
constexpr float kTurn = 25;    ///< In mm. A way that falls back this far is not just a cut off centre.
constexpr float kEven = 1.1F;  ///< The radius of an even tube varies this much from cut to cut.

/// A ring as a node of the tree.
struct Knot {
  Ring ring;  ///< With its radius and reach smoothed.
  float step = 0;
  std::vector<int> neighbours;
  int parent = -1;
  float share = 0;    ///< Of the tree's length in lung, here and beyond.
  float bronchi = 0;  ///< The length of narrow airway here and beyond. The oesophagus is wide.
};

float median_of(std::span<const Ring> rings, float Ring::*field) {
  std::vector<float> values(rings.size());
  std::ranges::transform(rings, values.begin(), field);
  return quantile(values, 0.5);
}

std::vector<Knot> knots_of(const std::vector<Limb>& limbs) {
  std::vector<Knot> knots;
  std::vector<Index> firsts;
  for (const Limb& limb : limbs) {
    firsts.push_back(std::ssize(knots));
    Index last = limb.parent < 0 ? 0 : firsts[limb.parent] + limbs[limb.parent].nearest(limb.rings[0].centre);
    for (Index i = 0; i < std::ssize(limb.rings); ++i) {
      const std::span around(limb.rings.begin() + std::max<Index>(i - kSmoothing, 0),
                             limb.rings.begin() + std::min(i + kSmoothing + 1, std::ssize(limb.rings)));
      const int here = static_cast<int>(knots.size());
      knots.push_back({limb.rings[i], limb.steps[i]});
      for (const auto field : {&Ring::radius, &Ring::reach})
        knots[here].ring.*field = median_of(around, field);
      if (here == 0) continue;
      knots[here].neighbours.push_back(static_cast<int>(last));
      knots[last].neighbours.push_back(here);
      last = here;
    }
  }
  return knots;
}

/// Sets parents and shares as seen from `root`. Returns the knots, each after its parent.
std::vector<int> hang(std::vector<Knot>& knots, int root, float lung_length) {
  std::vector<int> order{root};
  knots[root].parent = -1;
  for (std::size_t i = 0; i < order.size(); ++i) {
    Knot& knot = knots[order[i]];
    knot.share = knot.ring.in_lung() ? knot.step / lung_length : 0;
    knot.bronchi = knot.ring.radius < kWideRadius ? knot.step : 0;
    for (const int next : knot.neighbours) {
      if (next == knot.parent) continue;
      knots[next].parent = order[i];
      order.push_back(next);
    }
  }
  for (std::size_t i = order.size() - 1; i > 0; --i) {
    const Knot& knot = knots[order[i]];
    knots[knot.parent].share += knot.share;
    knots[knot.parent].bronchi += knot.bronchi;
  }
  return order;
}

bool leaves_scan(const Scan& scan, const Ring& ring) {
  return std::ranges::any_of(kFaceSteps, [&](const Index3& step) {
    return !scan.contains(scan.voxel_at(ring.centre + step.as<float>() * ring.reach) + step);
  });
}

/// By Murray's law an airway carries a flow like the cube of its radius. So the air comes in at the end from
/// which the wide airways have the most lung behind them. Moving that end past a knot turns its share around.
int inlet_of(const Scan& scan, std::vector<Knot>& knots, float lung_length) {
  std::vector<float> fits(knots.size());
  std::pair best{-INFINITY, 0};
  for (const int at : hang(knots, 0, lung_length)) {
    const Knot& knot = knots[at];
    const float flow = knot.ring.radius * knot.ring.radius * knot.ring.radius;
    if (knot.parent >= 0) fits[at] = fits[knot.parent] + knot.step * flow * (1 - 2 * knot.share);
    // The rest of the trachea may be outside.
    best = std::max(best, {fits[at] + (leaves_scan(scan, knot.ring) ? kShortestTrachea * flow : 0), at});
  }
  return best.second;
}

/// The rings from the carina up to the inlet. The lung divides evenly at the carina or in a main bronchus, so
/// the carina is the highest fork near there. Those of the throat are farther.
std::vector<Ring> way_to_inlet(const Scan& scan, const Tree& tree) {
  std::vector<Knot> knots = knots_of(tree.limbs);
  const std::vector<int> order = hang(knots, inlet_of(scan, knots, tree.lung_length), tree.lung_length);
  const int even =
      *std::find_if(order.rbegin(), order.rend(), [&](int at) { return knots[at].share > 0.5F; });
  std::vector<Ring> way{knots[even].ring};
  for (int at = even; knots[at].parent >= 0; at = knots[at].parent) {
    const Knot& above = knots[knots[at].parent];
    if (above.bronchi - knots[at].bronchi > kLeastSide &&
        distance(above.ring.centre, knots[even].ring.centre) < kShortestTrachea)
      way.clear();
    way.push_back(above.ring);
  }
  return way;
}

/// Both ways across. A sabre-sheath trachea widens where it leaves the chest, but only along its short axis.
bool is_wider(const Ring& ring, const Ring& other, float factor) {
  return ring.radius > factor * other.radius && ring.reach > factor * other.reach;
}

/// How many rings of the way lie below the larynx. A narrowing too near the carina is a stenosis.
std::size_t below_larynx(std::span<const Ring> way) {
  const auto height = [&](const Ring& ring) { return distance(ring.centre, way[0].centre); };
  // What turns back is the oesophagus, so the way has passed the pharynx.
  bool turns_back = false;
  for (std::size_t at = 0, highest = 0; at < way.size(); ++at) {
    if (height(way[at]) > height(way[highest])) highest = at;
    turns_back = height(way[at]) < height(way[highest]) - kTurn;
    if (turns_back) way = way.first(highest + 1);
  }
  // Back from a wide ring to where the widening began.
  const auto before = [&](std::size_t at, const Ring& narrow) {
    while (at > 0 && way[at].radius > kEven * narrow.radius) --at;
    return at + 1;
  };
  const Ring* waist = nullptr;
  for (std::size_t at = 0; at < way.size(); ++at) {
    const Ring& ring = way[at];
    if (waist == nullptr ? height(ring) > kShortestTrachea : ring.radius < waist->radius) waist = &ring;
    if (waist != nullptr && is_wider(ring, *waist, kAboveCords)) return before(at, *waist);
  }
  // A shorter trachea is known to have ended only if the way ends in something far wider.
  const Ring usual{.radius = median_of(way, &Ring::radius), .reach = median_of(way, &Ring::reach)};
  for (std::size_t at = way.size() - 1;
       at > 0 && distance(way[at].centre, way.back().centre) < 2 * usual.radius; --at) {
    const bool pharynx = way[at].radius > kNarrowestPharynx && is_wider(way[at], usual, kPharynx);
    if (pharynx || (turns_back && way[at].radius > kEven * usual.radius)) return before(at, usual);
  }
  return way.size();
}

}  // namespace

bool Trachea::holds(const Vec3f& place) const {
  return std::ranges::any_of(rings,
                             [&](const Ring& ring) { return distance(ring.centre, place) < ring.reach; });
}

Trachea trachea_of(const Scan& scan, const Tree& tree) {
  Trachea trachea{.rings = way_to_inlet(scan, tree)};
  if (const std::size_t count = below_larynx(trachea.rings); count < trachea.rings.size()) {
    trachea.rings.resize(count);
    // The trachea may be bent, so the lid is square to its last quarter.
    trachea.larynx = {trachea.top(), trachea.top() - trachea.rings[count * 3 / 4].centre};
  }
  return trachea;
}

}  // namespace tubula::airway
