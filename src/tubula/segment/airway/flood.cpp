#include "tubula/segment/airway/stages.hpp"

#include <algorithm>
#include <functional>
#include <queue>
#include <span>

#include <numeric>
#include <utility>
#include "tubula/compute/parallel.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula::airway {
namespace {

constexpr struct BasinParameters {
  float max_threshold_hu = -670;  ///< Brighter may be a lumen's flat edge, or dense lung.
  float leak_volume_mm3 = 1000;   ///< A flood that takes more has leaked.
  float leak_margin = 0.6F;       ///< In minimum wall contrasts, below the threshold that leaks.
  float min_length_mm = 1.5F;     ///< A shorter stub is a bump in the wall.
  float depth_hu_per_mm = 200;    ///< Trades darkness for distance in choosing a tip.
  float step_cost_hu = 30;        ///< Keeps a path short where all is equally dark.
  float max_radius_mm = 3;        ///< Wider bronchi are found by their walls.
  float max_irregularity = 0.2F;  ///< Pockets of lung are more ragged.
  float crossed_wall_hu = 150;    ///< A path that darkens by more has crossed a wall.
  float thin_radius_mm = 1.2F;    ///< A wider airway needs a denser wall,
  float wall_hu_per_mm = 200;     ///< by this much.
} kBasin;

/// A voxel on a path out of the lumen.
struct FloodVoxel {
  Index3 voxel;
  float cost = 0;   ///< Of the path: its highest grey value, or its weighted length.
  int parent = -1;  ///< An earlier entry.

  bool operator>(const FloodVoxel& other) const { return cost > other.cost; }
};
using Queue = std::priority_queue<FloodVoxel, std::vector<FloodVoxel>, std::greater<>>;

bool is_open(const Scan& scan, const LumenMask& lumen, const Index3& voxel) {
  return scan.contains(voxel) && scan[voxel] > kPadding && scan[voxel] < kBasin.max_threshold_hu &&
         !lumen.stop_plane().covers(scan.place_of(voxel));
}

/// The ways out of a lumen.
struct Exits {
  std::vector<FloodVoxel> rim;     ///< From the sources through the lumen's rim.
  std::vector<FloodVoxel> mouths;  ///< Just outside that, the darkest first. Their parents are in `rim`.
};

Exits exits_from(const Scan& scan, const LumenMask& lumen, std::span<const Index3> sources) {
  Exits exits;
  SparseGrid seen(scan.values.size);
  Queue queue;
  for (const Index3& voxel : sources) queue.push({voxel, kPadding});
  while (!queue.empty()) {
    const FloodVoxel entry = queue.top();
    queue.pop();
    if (!lumen.touches(entry.voxel)) {
      exits.mouths.push_back(entry);
      continue;
    }
    for (const Index3& step : kFaceSteps) {
      const Index3 voxel = entry.voxel + step;
      if (lumen.owner(voxel) >= 0 || !is_open(scan, lumen, voxel) || seen.get(voxel) != 0) continue;
      seen.set(voxel, 1);
      queue.push({voxel, std::max(entry.cost, scan[voxel]), static_cast<int>(exits.rim.size())});
    }
    exits.rim.push_back(entry);
  }
  return exits;
}

/// Floods that know of each other. None enters the lumen's rim, so a leak spoils only its own flood.
class Floods {
 public:
  Floods(const Scan& scan, const LumenMask& lumen)
      : scan_(scan), lumen_(lumen), numbers_(scan.values.size), unvisited_(scan.values.size) {}

  /// From the far end of the basin behind a mouth to that, if there is a basin.
  std::vector<Index3> path_to(const FloodVoxel& mouth) { return path_through(basin_at(mouth)); }

 private:
  /// A priority flood, until it leaks or meets an earlier one. Returns what it held well before that.
  std::vector<FloodVoxel> basin_at(const FloodVoxel& mouth) {
    if (numbers_.get(mouth.voxel) > 0) return {};
    const float most = kBasin.leak_volume_mm3 / (scan_.spacing.x * scan_.spacing.y * scan_.spacing.z);
    const int earlier = static_cast<int>(spills_.size());
    const int queued = -earlier - 1;
    float level = mouth.cost;
    float spill = kBasin.max_threshold_hu;
    std::vector<FloodVoxel> entries;
    Queue queue;
    for (queue.push({mouth.voxel, level}); !queue.empty();) {
      const FloodVoxel entry = queue.top();
      queue.pop();
      const int number = numbers_.get(entry.voxel);
      if (number > 0 || static_cast<float>(entries.size()) > most) {
        spill = number > 0 ? spills_[number - 1] : entry.cost;
        break;
      }
      level = std::max(level, entry.cost);
      entries.push_back({entry.voxel, level});
      numbers_.set(entry.voxel, earlier + static_cast<int>(entries.size()));
      for (const Index3& step : kFaceSteps) {
        const Index3 voxel = entry.voxel + step;
        if (!is_open(scan_, lumen_, voxel)) continue;
        const int other = numbers_.get(voxel);
        if (other == queued || other > earlier || lumen_.touches(voxel)) continue;
        if (other <= 0) numbers_.set(voxel, queued);
        queue.push({voxel, scan_[voxel]});
      }
    }
    // A voxel spills over the brightest of those that were taken after it.
    spills_.resize(earlier + entries.size());
    for (Index i = std::ssize(entries) - 1; i >= 0; --i)
      spills_[earlier + i] = spill = std::max(spill, scan_[entries[i].voxel]);
    std::erase_if(entries, [&](const FloodVoxel& entry) {
      return entry.cost > spill - kBasin.leak_margin * scan_.min_wall_contrast;
    });
    return entries;
  }

  /// The darkest path from the far end of a basin to its mouth.
  std::vector<Index3> path_through(const std::vector<FloodVoxel>& basin) {
    if (basin.empty()) return {};
    float darkest = INFINITY;
    for (const FloodVoxel& entry : basin) {
      unvisited_.set(entry.voxel, 1);
      darkest = std::min(darkest, scan_[entry.voxel]);
    }
    std::vector<FloodVoxel> entries;
    std::pair<float, int> farthest{-INFINITY, 0};
    Queue queue;
    for (queue.push({basin[0].voxel}); !queue.empty();) {
      const FloodVoxel entry = queue.top();
      queue.pop();
      if (unvisited_.get(entry.voxel) == 0) continue;
      unvisited_.set(entry.voxel, 0);
      const int at = static_cast<int>(entries.size());
      entries.push_back(entry);
      const float away = distance(scan_.place_of(entry.voxel), scan_.place_of(basin[0].voxel));
      farthest = std::max(farthest, {away - scan_[entry.voxel] / kBasin.depth_hu_per_mm, at});
      for (const Index3& step : kSteps) {
        const Index3 voxel = entry.voxel + step;
        if (!scan_.contains(voxel) || unvisited_.get(voxel) == 0) continue;
        const float length = distance(scan_.place_of(voxel), scan_.place_of(entry.voxel));
        queue.push({voxel, entry.cost + length * (kBasin.step_cost_hu + scan_[voxel] - darkest), at});
      }
    }
    std::vector<Index3> path;
    for (int at = farthest.second; at >= 0; at = entries[at].parent) path.push_back(entries[at].voxel);
    return path;
  }

  const Scan& scan_;
  const LumenMask& lumen_;

  SparseGrid numbers_;         ///< Of the flooded voxels, from 1. Those in a queue are negative.
  SparseGrid unvisited_;       ///< The part of a basin that no path has reached yet.
  std::vector<float> spills_;  ///< The threshold at which each flooded voxel leaks.
};

/// The mouths' numbers in ascending lists, of one region each. The threads do not decide how many, so that
/// they change nothing.
std::vector<std::vector<int>> by_regions(const std::vector<FloodVoxel>& mouths) {
  constexpr int kHalvings = 3;
  constexpr std::size_t kFewestToHalve = 512;
  std::vector<std::vector<int>> regions(1, std::vector<int>(mouths.size()));
  std::iota(regions[0].begin(), regions[0].end(), 0);
  for (int halving = 0; halving < kHalvings && regions[0].size() >= kFewestToHalve; ++halving) {
    for (std::vector<int>& region : std::exchange(regions, {})) {
      const auto middle = region.begin() + std::ssize(region) / 2;
      std::ranges::nth_element(region, middle, {},
                               [&](int mouth) { return std::pair(mouths[mouth].voxel[halving], mouth); });
      regions.emplace_back(region.begin(), middle);
      regions.emplace_back(middle, region.end());
    }
  }
  for (std::vector<int>& region : regions) std::ranges::sort(region);
  return regions;
}

/// The paths from `sources` in the lumen to the far ends of the basins around it.
std::vector<std::vector<Index3>> paths_from(const Context& context, const Scan& scan, const LumenMask& lumen,
                                            std::span<const Index3> sources) {
  const Exits exits = exits_from(scan, lumen, sources);
  const std::vector<std::vector<int>> regions = by_regions(exits.mouths);
  std::vector<std::vector<Index3>> paths(exits.mouths.size());
  parallel_for(context, std::ssize(regions), 1, [&](Index region, Index) {
    Floods floods(scan, lumen);

    for (const int mouth : regions[region]) {
      std::vector<Index3>& path = paths[mouth] = floods.path_to(exits.mouths[mouth]);
      for (int at = exits.mouths[mouth].parent; !path.empty() && at >= 0; at = exits.rim[at].parent)
        path.push_back(exits.rim[at].voxel);
      std::ranges::reverse(path);
    }
  });
  std::erase(paths, std::vector<Index3>{});
  return paths;
}

/// Whether no voxel of the lumen is nearer than the shortest stub is long.
bool stands_out(const Scan& scan, const LumenMask& lumen, const Index3& tip) {
  const Index3 span = scan.voxel_at({kBasin.min_length_mm, kBasin.min_length_mm, kBasin.min_length_mm});
  for (Index z = -span.z; z <= span.z; ++z) {
    for (Index y = -span.y; y <= span.y; ++y) {
      for (Index x = -span.x; x <= span.x; ++x) {
        const Index3 voxel = tip + Index3{x, y, z};
        if (lumen.owner(voxel) >= 0 &&
            distance(scan.place_of(voxel), scan.place_of(tip)) < kBasin.min_length_mm)
          return false;
      }
    }
  }
  return true;
}

Segment segment_along(const Scan& scan, const std::vector<Index3>& path, int parent) {
  Segment segment{.parent = parent, .path = path};
  const Index last = std::ssize(path) - 1;
  const auto place = [&](Index i) { return scan.place_of(path[std::clamp<Index>(i, 0, last)]); };
  for (Index i = 0; i <= last; ++i) {
    segment.sections.push_back(
        measure_section(scan, place(i), normalized(place(i + 3) - place(i - 3)), false));
    segment.steps.push_back(distance(place(i), place(i - 1)));
  }
  return segment;
}

/// The median of each measure, past the sections in the parent's lumen and its rim.
CrossSection median_section(const Segment& segment) {
  CrossSection typical;
  for (const auto field : {&CrossSection::wall, &CrossSection::radius, &CrossSection::irregularity,
                           &CrossSection::surroundings, &CrossSection::heterogeneity}) {
    std::vector<float> values;
    for (const CrossSection& section : std::span(segment.sections).subspan(2))
      values.push_back(section.*field);
    typical.*field = quantile(values, 0.5);
  }
  return typical;
}

/// A pocket of lung may be enclosed too, but it is wide or ragged, or lies behind the airway's wall.
bool is_tube(const Scan& scan, const Segment& segment) {
  float brightest = kPadding;
  for (const Index3& voxel : segment.path) {
    brightest = std::max(brightest, scan[voxel]);
    if (brightest - scan[voxel] > kBasin.crossed_wall_hu) return false;
  }
  const CrossSection section = median_section(segment);
  const float for_width = kBasin.wall_hu_per_mm * std::max(section.radius - kBasin.thin_radius_mm, 0.0F);
  const float needed =
      scan.min_wall_contrast + std::max(scan.min_wall_contrast / 2, section.spurious_wall()) + for_width;
  return section.radius < kBasin.max_radius_mm && section.irregularity < kBasin.max_irregularity &&
         section.wall > needed;
}

}  // namespace

void add_flooded_segments(const Context& context, const Scan& scan, Tree& tree) {
  LumenMask& lumen = tree.reached;
  // A round follows one path through each basin, and the next finds the branches of that.
  for (std::size_t known = 0; known < lumen.voxels().size();) {
    const auto paths = paths_from(context, scan, lumen, std::span(lumen.voxels()).subspan(known));
    known = lumen.voxels().size();
    std::vector<Segment> tubes(paths.size());
    parallel_for(context, std::ssize(paths), 1, [&](Index i, Index) {
      if (!stands_out(scan, lumen, paths[i].back())) return;
      Segment segment = segment_along(scan, paths[i], lumen.owner(paths[i][0]));
      if (is_tube(scan, segment)) tubes[i] = std::move(segment);
    });
    for (Segment& segment : tubes) {
      if (segment.path.empty() || !stands_out(scan, lumen, segment.path.back())) continue;
      lumen.add(segment);
      tree.segments.push_back(std::move(segment));
    }
  }
}

}  // namespace tubula::airway
