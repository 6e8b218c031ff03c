// The vena cava is a round column behind the liver, to the right and in front of the spine. The portal trunk
// is the widest bright vessel in the hilum, in front of that.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <queue>

#include <unordered_map>
#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/resample/sampler.hpp"
#include "tubula/segment/organs/organs.hpp"

namespace tubula::organs {
namespace {

/// Lengths are in mm, and values in Hounsfield units.
constexpr struct TrunkParameters {
  float min_bone = 150;
  float max_bone = 450;
  double spine_blur = 12;
  float min_spine = 30;  ///< Of the blurred bone, on average.
  float spine_step_cost = 4;
  Vec3 cava_offset{-20, -68, 0};  ///< Where it usually lies from the back of the spinal canal,
  Vec3 cava_scatter{63, 79, 1};   ///< and how far from there costs a whole outline.
  Ramp cava_levels{0.15, 0.95};   ///< Its stretch among the liver's cells, by height.
  Ramp liver_gap{15, 65};         ///< It lies at the liver's edge, neither far from it
  Ramp liver_depth{12, 62};       ///< nor deep in it.
  Ramp cava_value{0, 50};
  Ramp cava_enhancement{0, 30};  ///< Over the liver.
  float edge_slope = 3;          ///< In each mm. One stretch of fat must not stand for a whole outline.
  float unevenness = 40;
  float cava_step_cost = 0.15F;
  double blood_quantile = 0.995;  ///< Of the liver's inside.
  float min_blood_contrast = 25;  ///< With less, the veins have no contrast agent yet.
  float min_enhanced_liver = 80;  ///< Without it, the liver is duller too.
  float portal_share = 0.45F;     ///< Of that contrast.
  double cava_clearance = 15;
  double hilum_radius = 25;   ///< A closing by this fills the hilum.
  int hilum_cells = 50;       ///< The portal vein's branches are in the organ within so many steps.
  double hepatic_reach = 70;  ///< From the top of the cava.
  float min_portal_radius = 3.4F;
  float max_portal_radius = 13;  ///< Wider is a tumour.
  double portal_length = 45;
  int portal_tries = 12;          ///< Of places,
  double portal_spacing = 12;     ///< this far apart.
  Vec3 portal_way{0.6, 0, -0.8};  ///< From the hilum toward the pancreas.
} kTrunks;

/// For each slice from `first` up to `last`, the cell on the path with the highest sum of `scores`.
std::vector<Index> best_column(const CoarseScan& scan, Field scores, Index first, Index last,
                               float step_cost) {
  const Grid<float> sums{scores.data(), scan.geometry().size};
  const auto best_below = [&](Index x, Index y, Index z) {
    std::pair<float, Index> best{-INFINITY, sums.offset(x, y, z - 1)};
    for (Index v = std::max<Index>(y - 1, 0); v <= std::min(y + 1, sums.size.y - 1); ++v) {
      for (Index u = std::max<Index>(x - 1, 0); u <= std::min(x + 1, sums.size.x - 1); ++u) {
        const float sum =
            sums(u, v, z - 1) - step_cost * static_cast<float>(std::abs(u - x) + std::abs(v - y));
        if (sum > best.first) best = {sum, sums.offset(u, v, z - 1)};
      }
    }
    return best;
  };
  for (Index z = first + 1; z <= last; ++z) {
    parallel_for(scan.host(), sums.size.y, 16, [&](Index begin, Index end) {
      for (Index y = begin; y < end; ++y) {
        for (Index x = 0; x < sums.size.x; ++x) sums(x, y, z) += best_below(x, y, z).first;
      }
    });
  }
  std::vector<Index> column(last - first + 1);
  column.back() = std::max_element(sums.row(0, last), sums.row(0, last + 1)) - sums.data;
  for (Index z = last; z > first; --z) {
    const Index3 cell = sums.voxel(column[z - first]);
    column[z - first - 1] = best_below(cell.x, cell.y, z).second;
  }
  return column;
}

/// Through places along the scan's axes, each with a radius, and evened out over a few of them.
std::vector<TubeSegment> tube_through(const CoarseScan& scan,
                                      const std::vector<std::pair<Vec3, double>>& places, Index span) {
  std::vector<TubeSegment> tube;
  std::pair<Vec3, double> before;
  for (Index i = 0; i < std::ssize(places); ++i) {
    const Index reach = std::min({span, i, std::ssize(places) - 1 - i});
    std::pair<Vec3, double> mean;
    for (Index k = i - reach; k <= i + reach; ++k)
      mean.first += places[k].first / static_cast<double>(2 * reach + 1);
    const Index first = std::max<Index>(i - span, 0);
    const Index end = std::min(i + span + 1, std::ssize(places));
    for (Index k = first; k < end; ++k) mean.second += places[k].second / static_cast<double>(end - first);
    mean.first = scan.to_world(mean.first);
    if (i > 0) tube.push_back({before.first, mean.first, before.second, mean.second});
    before = mean;
  }
  return tube;
}

class TrunkFinder {
 public:
  TrunkFinder(const CoarseScan& scan, const Mask& liver)
      : scan_(scan),
        liver_(liver),
        values_(scan.smoothed(
            scan.field([&](Index at) { return std::clamp(scan.values()[at], -100.0F, 400.0F); }),
            {1.5, 1.5, 2.5})),
        sample_(scan.image_of(values_)),
        liver_depths_(scan.depths(liver)) {
    for (Index at = 0; at < scan.count(); ++at) {
      if (liver_depths_[at] > 2 * scan.geometry().coarsest_spacing()) tissue_.push_back(values_[at]);
    }
    level_ = quantile(tissue_, 0.5);
  }

  std::vector<TubeSegment> find_cava() const {
    std::vector<float> heights;
    const Index slice = scan_.geometry().size.x * scan_.geometry().size.y;
    for (const Index at : scan_.cells_of(liver_)) heights.push_back(static_cast<float>(scan_.cell(at).z));
    const auto first = static_cast<Index>(quantile(heights, kTrunks.cava_levels.low));
    const auto last = static_cast<Index>(quantile(heights, kTrunks.cava_levels.high));
    const Field bone = scan_.smoothed(scan_.field([&](Index at) {
      return std::clamp(scan_.values()[at], kTrunks.min_bone, kTrunks.max_bone) - kTrunks.min_bone;
    }),
                                      kTrunks.spine_blur);
    // Arteries and kidneys can be as bright, but lie farther forward or aside.
    const Vec3 body = scan_.centre_of(scan_.where([&](Index at) { return scan_.values()[at] > -200; }));
    const std::vector<Index> spine = best_column(scan_, scan_.field([&](Index at) {
      const Vec3 off = scan_.place(at) - body;
      return bone[at] * ramp(off.y, 0, 40) * ramp(std::abs(off.x), 70, 30);
    }),
                                                 first, last, kTrunks.spine_step_cost);
    float density = 0;
    for (const Index at : spine) density += bone[at] / static_cast<float>(spine.size());
    if (density < kTrunks.min_spine || last - first < 4) return {};

    const Field apart = scan_.distances(liver_);
    const Field scores = scan_.field([&](Index at) {
      constexpr double kRuledOut = -1000;
      const Index z = at / slice;
      if (z < first || z > last) return kRuledOut;
      const Vec3 off =
          (scan_.place(at) - scan_.place(spine[z - first]) - kTrunks.cava_offset) / kTrunks.cava_scatter;
      const double misplacement =
          dot(off, off) + kTrunks.liver_gap(apart[at]) + kTrunks.liver_depth(liver_depths_[at]);
      if (misplacement > 0.3) return -1 - misplacement;
      return roundness(scan_.place(at).as<float>()).first - misplacement -
             (1 - kTrunks.cava_value(values_[at])) / 2 + kTrunks.cava_enhancement(values_[at] - level_) / 10;
    });
    std::vector<std::pair<Vec3, double>> places;
    for (const Index at : best_column(scan_, scores, first, last, kTrunks.cava_step_cost))
      places.emplace_back(scan_.place(at), roundness(scan_.place(at).as<float>()).second);
    std::ranges::reverse(places);
    return tube_through(scan_, places, 3);
  }

  float blood_contrast() const { return quantile(tissue_, kTrunks.blood_quantile) - level_; }
  bool is_enhanced() const {
    return level_ > kTrunks.min_enhanced_liver || blood_contrast() > kTrunks.min_blood_contrast;
  }

  void find_portal(LiverTrunks& trunks) const {
    const std::vector<TubeSegment>& cava = trunks.cava;
    const float contrast = blood_contrast();
    if (contrast < kTrunks.min_blood_contrast) return;
    const auto from_cava = [&](Index at) {
      const Vec3 place = scan_.to_world(scan_.place(at));
      return place - std::ranges::min(cava, {}, [&](const TubeSegment& part) {
                       return std::abs(part.start.z - place.z);
                     }).start;
    };
    const auto is_blood = [&](Index at) {
      return values_[at] >= level_ + kTrunks.portal_share * contrast && values_[at] <= level_ + 3 * contrast;
    };
    Field depths = scan_.depths(scan_.where([&](Index at) {
      if (!is_blood(at)) return false;
      const Vec3 off = from_cava(at);
      return off.y < 0 && std::hypot(off.x, off.y) > kTrunks.cava_clearance;
    }));
    const Mask lumps =
        scan_.dilated(scan_.where([&](Index at) { return depths[at] > kTrunks.max_portal_radius; }),
                      kTrunks.max_portal_radius + kTrunks.min_portal_radius);
    scan_.for_each([&](Index at) { depths[at] = lumps[at] != 0 ? 0 : depths[at]; });
    const Mask hilum = scan_.closed(liver_, kTrunks.hilum_radius);
    const Field wide = scan_.smoothed(depths, 2);
    std::vector<Index> seeds = scan_.cells_of(scan_.where([&](Index at) {
      // The hepatic veins are as wide where they meet, at the top.
      return hilum[at] != 0 && depths[at] >= kTrunks.min_portal_radius &&
             scan_.to_world(scan_.place(at)).z < cava.front().start.z - kTrunks.hilum_radius &&
             norm(from_cava(at)) < 2.5 * kTrunks.hilum_radius;
    }));
    if (seeds.empty()) return;
    std::ranges::stable_sort(seeds, std::greater(), [&](Index at) { return wide[at]; });
    const Index seed = first_that_leads_out(seeds, hilum, depths);
    trunks.portal = tube_through(scan_, way_down(seed, depths), 2);
    Mask joined(scan_.count(), 0);
    joined[seed] = 1;
    scan_.spread(joined, scan_.where([&](Index at) { return hilum[at] != 0 && depths[at] > 0; }),
                 kTrunks.hilum_cells);
    for (Index at = 0; at < scan_.count(); ++at) {
      if (hilum[at] == 0 || liver_[at] != 0 || lumps[at] != 0 || !is_blood(at)) continue;
      const Vec3 place = scan_.to_world(scan_.place(at));
      // The widest hepatic veins lie in grooves, which the organ leaves out.
      if (joined[at] == 0 && (distance(place, cava.front().start) > kTrunks.hepatic_reach ||
                              norm(from_cava(at)) < kTrunks.cava_clearance))
        continue;
      trunks.hilum.push_back({place, place});
    }
  }

 private:
  /// How well an even disc with a clear outline fits here in the slice, and its radius.
  std::pair<float, float> roundness(const Vec3f& centre) const {
    constexpr int kRays = 16;
    constexpr std::array<float, 6> kRadii{6, 8, 10, 12, 14, 16};
    constexpr float kInside = 4;
    const float middle = sample_(centre);
    const float step = static_cast<float>(scan_.geometry().spacing.x);
    std::array<float, kRadii.size()> sums{};
    for (int ray = 0; ray < kRays; ++ray) {
      const float angle = 2 * std::numbers::pi_v<float> * static_cast<float>(ray) / kRays;
      const Vec3f way{std::cos(angle), std::sin(angle), 0};
      // An edge counts if it faces the centre, so a straight one gains little.
      std::array<float, kRadii.size()> edges{};
      std::ranges::transform(kRadii, edges.begin(), [&](float radius) {
        const auto slope = [&](const Vec3f& along) {
          return (sample_(centre + way * radius + along * step) -
                  sample_(centre + way * radius - along * step)) /
                 (2 * step);
        };
        const float outward = slope(way);
        const float aside = slope({-way.y, way.x, 0});
        const float square = outward * outward + aside * aside + 1e-6F;
        const float facing = outward * outward / square;
        return facing * facing * facing / (1 + kTrunks.edge_slope / std::sqrt(square));
      });
      for (std::size_t i = 1; i + 1 < kRadii.size(); ++i) {
        const float unevenness =
            std::abs(sample_(centre + way * (kRadii[i] - kInside)) - middle) / kTrunks.unevenness;
        sums[i] +=
            (std::max({edges[i - 1], edges[i], edges[i + 1]}) + edges[i] - std::min(unevenness, 1.0F)) /
            (2 * kRays);
      }
    }
    const auto* best = std::max_element(sums.begin() + 1, sums.end() - 1);
    return {*best, kRadii[best - sums.begin()]};
  }

  /// Branches within the organ can be as wide as the trunk, but no way down from them leaves it so soon.
  Index first_that_leads_out(std::vector<Index> seeds, const Mask& hilum, const Field& depths) const {
    const Index widest = seeds.front();
    for (int tried = 0; tried < kTrunks.portal_tries && !seeds.empty(); ++tried) {
      const Index seed = seeds.front();
      const auto way = way_down(seed, depths);
      const auto is_outside = [&](const auto& step) { return hilum[scan_.cell_at(step.first)] == 0; };
      if (4 * std::ranges::count_if(way, is_outside) > std::ssize(way) &&
          distance(way.front().first, way.back().first) > kTrunks.portal_length / 2)
        return seed;
      std::erase_if(seeds, [&](Index at) {
        return distance(scan_.place(at), scan_.place(seed)) < kTrunks.portal_spacing;
      });
    }
    return widest;
  }

  /// The way through the middle of the blood that gets farthest from the liver, back to the seed.
  std::vector<std::pair<Vec3, double>> way_down(Index seed, const Field& depths) const {
    std::unordered_map<Index, Index> before;
    std::priority_queue<std::tuple<float, Index, Index>> queue;
    queue.emplace(0, seed, seed);
    std::pair<double, Index> best{0, seed};
    while (!queue.empty()) {
      const auto [gain, at, from] = queue.top();
      queue.pop();
      const Vec3 off = scan_.place(at) - scan_.place(seed);
      if (before.contains(at) || norm(off) > kTrunks.portal_length) continue;
      before[at] = from;
      if (depths[at] >= kTrunks.min_portal_radius)
        best = std::max(best, {dot(off, kTrunks.portal_way) + 2 * depths[at], at});
      scan_.beside(at, [&, so_far = gain, here = at](Index next) {
        if (!before.contains(next) && depths[next] > 0)
          queue.emplace(so_far - 1 / (depths[next] * depths[next]), next, here);
      });
    }
    std::vector<std::pair<Vec3, double>> places;
    for (Index at = best.second; at != seed; at = before[at])
      places.emplace_back(scan_.place(at), depths[at]);
    places.insert(places.end(), places.empty() ? 2 : 1, {scan_.place(seed), depths[seed]});
    return places;
  }

  const CoarseScan& scan_;
  const Mask& liver_;
  Field values_;
  Sampler sample_;
  Field liver_depths_;
  std::vector<float> tissue_;  ///< The values well inside the liver,
  float level_ = 0;            ///< and their median.
};

}  // namespace

LiverTrunks find_trunks(const CoarseScan& scan, const Mask& liver) {
  const TrunkFinder finder(scan, liver);
  LiverTrunks trunks{.cava = finder.find_cava(), .is_enhanced = finder.is_enhanced()};
  if (!trunks.cava.empty()) finder.find_portal(trunks);
  return trunks;
}

}  // namespace tubula::organs
