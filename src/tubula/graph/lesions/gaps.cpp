#include "tubula/graph/lesions/lesions.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tubula/compute/parallel.hpp"
#include "tubula/core/disjoint_sets.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/segment_index.hpp"

namespace tubula {
namespace {

constexpr struct OcclusionParameters {
  double min_diameter_voxels = 1.6;   ///< Thinner vessels break up for want of contrast,
  double sure_diameter_voxels = 2.6;  ///< and these do not.
  double max_gap_diameters = 4.5;     ///< Further ends line up by chance.
  Ramp stump_confidence{0.3, 0.8};    ///< Of the stump's diameter.
  Ramp inlet_share{0.55, 0.8};        ///< Of a piece's widest branch, where it is likely fed.
  Ramp target_ratio{0.45, 0.75};      ///< The vessel goes on about as wide:
  Ramp stump_ratio{0.35, 0.6};        ///< and between two ends, the other way too.
  Ramp gap_share{1, 0.7};             ///< Of the longest gap.
  Ramp end_cosine{0.6, 0.85};         ///< Two ends face each other.
  Ramp side_cosine{0.75, 0.92};       ///< An end that faces a side needs a better aim,
  Ramp side_gap_share{0.85, 0.5};     ///< a shorter gap,
  Ramp side_gap_voxels{1, 2.5};       ///< though one that the grid resolves,
  Ramp side_length_diameters{1, 3};   ///< and some length of its own.
} kOcclusion;

struct Stump {
  const Vessel* vessel;
  Vessel::Station station;
  Vec3 tip;
  Vec3 heading;
  double diameter;  ///< Before it tapers.
  double taper;     ///< The length of that.
  double support;   ///< The vessel's length, in diameters.
  double confidence;
  int piece = 0;
};

Stump stump_of(const Graph& graph, const Vessel& vessel, int side, double voxel_size) {
  const int tip = side * (vessel.size() - 1);
  const int step = 1 - 2 * side;
  const auto place = [&](int i) {
    return graph.branches[vessel.stations[i].branch].points[vessel.stations[i].point];
  };
  const auto has_more = [&](int i) { return i + step >= 0 && i + step < vessel.size(); };
  int widest = tip;
  for (int i = tip; has_more(i) && vessel.between(i, tip) < 2 * vessel.diameter(widest) + 3 * voxel_size;
       i += step) {
    if (vessel.diameter(i) > 1.02 * vessel.diameter(widest)) widest = i;
  }
  const double diameter = vessel.mean(widest, step, 2 * vessel.diameter(widest));
  int back = tip;
  while (has_more(back) && vessel.between(back, tip) < diameter + 2 * voxel_size) back += step;
  return {&vessel,
          vessel.stations[tip],
          place(tip),
          normalized(place(tip) - place(back)),
          diameter,
          vessel.between(widest, tip),
          vessel.between(0, vessel.size() - 1) / diameter,
          vessel.mean(widest, step, 3 * diameter, &Vessel::Station::confidence)};
}

/// Where a stump's vessel may go on.
struct Reconnection {
  double confidence = 0;
  Vec3 place;  ///< On the wall of the other vessel.
  const Stump* stump = nullptr;
};

class GapSearch {
 public:
  GapSearch(const Graph& graph, const std::vector<Vessel>& vessels, double voxel_size)
      : voxel_size_(voxel_size), pieces_(graph.nodes.size()), widest_(graph.nodes.size()) {
    for (const Branch& branch : graph.branches)
      pieces_.join(static_cast<int>(branch.nodes[0]), static_cast<int>(branch.nodes[1]));
    for (const Branch& branch : graph.branches) {
      double& widest = widest_[pieces_.find(static_cast<int>(branch.nodes[0]))];
      widest = std::max(widest, branch.mean_diameter());
    }
    for (const Vessel& vessel : vessels) add(graph, vessel);
  }

  std::vector<Finding> run(const Graph& graph, const Context& context) const {
    if (stumps_.empty()) return {};
    const SegmentIndex index(places_);
    std::vector<Reconnection> reconnections(stumps_.size());
    parallel_for(context, std::ssize(stumps_), 64, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) reconnections[i] = best_reconnection(index, stumps_[i]);
    });
    std::vector<Finding> findings;
    for (std::size_t i = 0; i < stumps_.size(); ++i) {
      const Stump& stump = stumps_[i];
      const auto& [confidence, place, other] = reconnections[i];
      const Reconnection* back = other == nullptr ? nullptr : &reconnections[other - stumps_.data()];
      const bool is_repeat = back != nullptr && back->stump == &stump &&
                             std::pair(back->confidence, &stump) > std::pair(confidence, other);
      if (confidence == 0 || is_repeat) continue;
      const double reference = other == nullptr ? stump.diameter : (stump.diameter + other->diameter) / 2;
      const double gap = distance(stump.tip, place);
      findings.push_back(
          {.branch = stump.station.branch,
           .distance = stump.station.point == 0 ? 0 : graph.branches[stump.station.branch].length(),
           .position = (stump.tip + place) / 2.0,
           .reference_diameter = reference,
           .length = gap + stump.taper + (other == nullptr ? 0 : other->taper),
           .volume = std::numbers::pi / 4 * reference * reference * gap,
           .confidence = confidence});
    }
    return findings;
  }

 private:
  struct Owner {
    const Vessel* vessel;
    int piece;
    Index stump;  ///< -1 unless it is that stump's tip.
  };

  void add(const Graph& graph, const Vessel& vessel) {
    const int piece = pieces_.find(static_cast<int>(graph.branches[vessel.stations[0].branch].nodes[0]));
    for (const int side : {0, 1}) {
      if (vessel.beyond[side] > 0) continue;
      Stump stump = stump_of(graph, vessel, side, voxel_size_);
      if (!(stump.diameter > kOcclusion.min_diameter_voxels * voxel_size_)) continue;
      stump.piece = piece;
      owners_.push_back({&vessel, piece, std::ssize(stumps_)});
      places_.push_back({stump.tip, stump.tip, stump.diameter / 2});
      stumps_.push_back(stump);
    }
    for (double next = 0; const Vessel::Station& station : vessel.stations) {
      if (station.along < next || station.diameter < kOcclusion.min_diameter_voxels * voxel_size_) continue;
      next = station.along + std::max(station.diameter / 3, 1.5 * voxel_size_);
      const Vec3& place = graph.branches[station.branch].points[station.point];
      owners_.push_back({&vessel, piece, -1});
      places_.push_back({place, place, station.diameter / 2});
    }
  }

  Reconnection best_reconnection(const SegmentIndex& index, const Stump& stump) const {
    const double longest = kOcclusion.max_gap_diameters * stump.diameter + 3 * voxel_size_;
    // A piece must be fed from somewhere, and most likely at its widest.
    const auto is_inlet = [&](int piece) { return kOcclusion.inlet_share(stump.diameter / widest_[piece]); };
    const double own =
        ramp(stump.diameter / voxel_size_, kOcclusion.min_diameter_voxels, kOcclusion.sure_diameter_voxels) *
        kOcclusion.stump_confidence(stump.confidence);
    Reconnection best;
    if (own == 0) return best;
    for (const Index number :
         index.with_middle_within(stump.tip + stump.heading * (0.7 * longest), 0.8 * longest)) {
      const auto& [vessel, piece, tip] = owners_[number];
      if (vessel == stump.vessel) continue;
      const TubeSegment& target = places_[number];
      const Vec3 way = normalized(target.start - stump.tip);
      const double gap = distance(target.start, stump.tip) - (tip < 0 ? target.start_radius : 0);
      const double ratio = 2 * target.start_radius / stump.diameter;
      const double fed = piece == stump.piece ? 0 : std::max(is_inlet(stump.piece), is_inlet(piece));
      double confidence = own * kOcclusion.target_ratio(ratio) * kOcclusion.gap_share(gap / longest);
      if (tip < 0) {
        confidence *= 0.8 * fed * kOcclusion.side_cosine(dot(way, stump.heading)) *
                      kOcclusion.side_gap_share(gap / longest) *
                      kOcclusion.side_length_diameters(stump.support) *
                      kOcclusion.side_gap_voxels(gap / voxel_size_);
      } else {
        confidence *= std::lerp(0.7, 1.0, fed) * kOcclusion.stump_ratio(1 / ratio) *
                      kOcclusion.end_cosine((dot(way, stump.heading) - dot(way, stumps_[tip].heading)) / 2);
      }
      // Of two ways on, one to a free end is the likelier.
      if (confidence > best.confidence * (best.stump != nullptr && tip < 0 ? 1.5 : 1))
        best = {confidence, stump.tip + way * gap, tip < 0 ? nullptr : &stumps_[tip]};
    }
    return best;
  }

  double voxel_size_;
  DisjointSets pieces_;
  std::vector<double> widest_;  ///< By piece.
  std::vector<Stump> stumps_;
  std::vector<TubeSegment> places_;
  std::vector<Owner> owners_;
};

}  // namespace

std::vector<Finding> find_gaps(const Context& context, const Graph& graph, const std::vector<Vessel>& vessels,
                               double voxel_size) {
  return GapSearch(graph, vessels, voxel_size).run(graph, context);
}

}  // namespace tubula
