#include "tubula/segment/airway/stages.hpp"

#include <algorithm>
#include <functional>
#include <queue>
#include <span>

#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula::airway {
namespace {

constexpr float kHighestLevel = -670;  ///< Anything brighter may be the flat edge of a lumen, or dense lung.
constexpr float kLeakVolume = 1000;    ///< In cubic millimetres.
constexpr float kMargin = 0.6F;        ///< How far a threshold stays below its leak, in faintest walls.
constexpr float kShortestStub = 1.5F;

/// A voxel on a way out of the lumen.
struct Drop {
  Index3 voxel;
  float cost = 0;   ///< Of the way: its highest grey value, or its weighted length.
  int parent = -1;  ///< An earlier drop.

  bool operator>(const Drop& other) const { return cost > other.cost; }
};
using Queue = std::priority_queue<Drop, std::vector<Drop>, std::greater<>>;

/// One round of floods, from the lumen as it is at the start. Each begins just outside the lumen's rim and
/// never enters that, so a leak spoils only its own flood.
class Floods {
 public:
  Floods(const Scan& scan, const LumenMask& lumen)
      : scan_(scan),
        lumen_(lumen),
        seen_(scan.values.size),
        numbers_(scan.values.size),
        unvisited_(scan.values.size) {}

  /// The ways from `sources` in the lumen to the far ends of the pockets around it.
  std::vector<std::vector<Index3>> ways_from(std::span<const Index3> sources) {
    std::vector<std::vector<Index3>> ways;
    std::vector<Drop> rim;
    Queue queue;
    for (const Index3& voxel : sources) queue.push({voxel, kPadding});
    while (!queue.empty()) {
      const Drop drop = queue.top();
      queue.pop();
      if (!lumen_.touches(drop.voxel)) {
        std::vector<Index3> way = way_through(pocket_at(drop));
        if (way.empty()) continue;
        for (int at = drop.parent; at >= 0; at = rim[at].parent) way.push_back(rim[at].voxel);
        std::ranges::reverse(way);
        ways.push_back(std::move(way));
        continue;
      }
      rim.push_back(drop);
      for (const Index3& step : kFaceSteps) {
        const Index3 voxel = drop.voxel + step;
        if (!is_open(voxel) || lumen_.owner(voxel) >= 0 || seen_.get(voxel) != 0) continue;
        seen_.set(voxel, 1);
        queue.push({voxel, std::max(drop.cost, scan_[voxel]), static_cast<int>(rim.size()) - 1});
      }
    }
    return ways;
  }

 private:
  bool is_open(const Index3& voxel) const {
    return scan_.contains(voxel) && scan_[voxel] > kPadding && scan_[voxel] < kHighestLevel &&
           !lumen_.lid().covers(scan_.place_of(voxel));
  }

  /// Takes the darkest voxel around it until the flood leaks, or meets an earlier one. Returns what it held
  /// well before that.
  std::vector<Drop> pocket_at(const Drop& mouth) {
    if (numbers_.get(mouth.voxel) != 0) return {};
    const float most = kLeakVolume / (scan_.spacing.x * scan_.spacing.y * scan_.spacing.z);
    const int earlier = static_cast<int>(spills_.size());
    float level = mouth.cost;
    float spill = kHighestLevel;
    std::vector<Drop> drops;
    Queue queue;
    for (queue.push({mouth.voxel, level}); !queue.empty();) {
      const Drop drop = queue.top();
      queue.pop();
      const int number = numbers_.get(drop.voxel);
      if (number > earlier) continue;
      if (number != 0 || static_cast<float>(drops.size()) > most) {
        spill = number != 0 ? spills_[number - 1] : drop.cost;
        break;
      }
      level = std::max(level, drop.cost);
      drops.push_back({drop.voxel, level});
      numbers_.set(drop.voxel, earlier + static_cast<int>(drops.size()));
      for (const Index3& step : kFaceSteps) {
        const Index3 voxel = drop.voxel + step;
        if (is_open(voxel) && numbers_.get(voxel) <= earlier && !lumen_.touches(voxel))
          queue.push({voxel, scan_[voxel]});
      }
    }
    // A voxel spills over the brightest of those that were taken after it.
    spills_.resize(earlier + drops.size());
    for (Index i = std::ssize(drops) - 1; i >= 0; --i)
      spills_[earlier + i] = spill = std::max(spill, scan_[drops[i].voxel]);
    std::erase_if(drops, [&](const Drop& drop) { return drop.cost > spill - kMargin * scan_.faintest_wall; });
    return drops;
  }

  /// The darkest way from the far end of a pocket to its mouth.
  std::vector<Index3> way_through(const std::vector<Drop>& pocket) {
    if (pocket.empty()) return {};
    float darkest = INFINITY;
    for (const Drop& drop : pocket) {
      unvisited_.set(drop.voxel, 1);
      darkest = std::min(darkest, scan_[drop.voxel]);
    }
    std::vector<Drop> drops;
    std::pair<float, int> farthest{-INFINITY, 0};
    Queue queue;
    for (queue.push({pocket[0].voxel}); !queue.empty();) {
      const Drop drop = queue.top();
      queue.pop();
      if (unvisited_.get(drop.voxel) == 0) continue;
      unvisited_.set(drop.voxel, 0);
      const int at = static_cast<int>(drops.size());
      drops.push_back(drop);
      const float away = distance(scan_.place_of(drop.voxel), scan_.place_of(pocket[0].voxel));
      farthest = std::max(farthest, {away - scan_[drop.voxel] / 200, at});
      for (const Index3& step : kSteps) {
        const Index3 voxel = drop.voxel + step;
        if (!scan_.contains(voxel) || unvisited_.get(voxel) == 0) continue;
        const float length = distance(scan_.place_of(voxel), scan_.place_of(drop.voxel));
        queue.push({voxel, drop.cost + length * (30 + scan_[voxel] - darkest), at});
      }
    }
    std::vector<Index3> way;
    for (int at = farthest.second; at >= 0; at = drops[at].parent) way.push_back(drops[at].voxel);
    return way;
  }

  const Scan& scan_;
  const LumenMask& lumen_;
  SparseGrid seen_;            ///< The rim, and the mouths beside it.
  SparseGrid numbers_;         ///< Of the flooded voxels, from 1.
  SparseGrid unvisited_;       ///< The part of a pocket that no way has reached yet.
  std::vector<float> spills_;  ///< The threshold at which each flooded voxel leaks.
};

/// Whether no voxel of the lumen is nearer than the shortest stub is long.
bool stands_out(const Scan& scan, const LumenMask& lumen, const Index3& tip) {
  const Index3 span = scan.voxel_at({kShortestStub, kShortestStub, kShortestStub});
  for (Index z = -span.z; z <= span.z; ++z) {
    for (Index y = -span.y; y <= span.y; ++y) {
      for (Index x = -span.x; x <= span.x; ++x) {
        const Index3 voxel = tip + Index3{x, y, z};
        if (lumen.owner(voxel) >= 0 && distance(scan.place_of(voxel), scan.place_of(tip)) < kShortestStub)
          return false;
      }
    }
  }
  return true;
}

Limb limb_along(const Scan& scan, const std::vector<Index3>& way, int parent) {
  Limb limb{.parent = parent, .path = way};
  const Index last = std::ssize(way) - 1;
  const auto place = [&](Index i) { return scan.place_of(way[std::clamp<Index>(i, 0, last)]); };
  for (Index i = 0; i <= last; ++i) {
    limb.rings.push_back(measure_ring(scan, place(i), normalized(place(i + 3) - place(i - 3)), false));
    limb.steps.push_back(distance(place(i), place(i - 1)));
  }
  return limb;
}

/// The median of each measure, past the rings in the parent's lumen and its rim.
Ring typical_ring(const Limb& limb) {
  Ring typical;
  for (const auto field :
       {&Ring::wall, &Ring::radius, &Ring::irregularity, &Ring::surroundings, &Ring::mottle}) {
    std::vector<float> values;
    for (const Ring& ring : std::span(limb.rings).subspan(2)) values.push_back(ring.*field);
    typical.*field = quantile(values, 0.5);
  }
  return typical;
}

/// A pocket of lung may be enclosed too, but it is wide or ragged, or lies behind the airway's wall.
bool is_tube(const Scan& scan, const Limb& limb) {
  constexpr float kWidest = 3;
  constexpr float kRagged = 0.2F;
  constexpr float kCrossedWall = 150;
  float brightest = kPadding;
  for (const Index3& voxel : limb.path) {
    brightest = std::max(brightest, scan[voxel]);
    if (brightest - scan[voxel] > kCrossedWall) return false;
  }
  const Ring ring = typical_ring(limb);
  const float for_width = 200 * std::max(ring.radius - 1.2F, 0.0F);
  const float needed = scan.faintest_wall + std::max(scan.faintest_wall / 2, ring.chance_wall()) + for_width;
  return ring.radius < kWidest && ring.irregularity < kRagged && ring.wall > needed;
}

}  // namespace

void add_flooded_limbs(const Scan& scan, Tree& tree) {
  LumenMask& lumen = tree.reached;
  // A round follows one way through each pocket, and the next finds the branches of that.
  for (std::size_t known = 0; known < lumen.voxels().size();) {
    const auto ways = Floods(scan, lumen).ways_from(std::span(lumen.voxels()).subspan(known));
    known = lumen.voxels().size();
    for (const std::vector<Index3>& way : ways) {
      if (!stands_out(scan, lumen, way.back())) continue;
      Limb limb = limb_along(scan, way, lumen.owner(way[0]));
      if (!is_tube(scan, limb)) continue;
      lumen.add(limb);
      tree.limbs.push_back(std::move(limb));
    }
  }
}

}  // namespace tubula::airway
