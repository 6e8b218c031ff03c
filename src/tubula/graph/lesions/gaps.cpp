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

Stump stump_of(const Graph& graph, const Vessel& vessel, int side, double grain) {
  const int tip = side * (vessel.size() - 1);
  const int step = 1 - 2 * side;
  const auto place = [&](int i) {
    return graph.branches[vessel.stations[i].branch].points[vessel.stations[i].point];
  };
  const auto has_more = [&](int i) { return i + step >= 0 && i + step < vessel.size(); };
  int widest = tip;
  for (int i = tip; has_more(i) && vessel.between(i, tip) < 2 * vessel.diameter(widest) + 3 * grain;
       i += step) {
    if (vessel.diameter(i) > 1.02 * vessel.diameter(widest)) widest = i;
  }
  const double diameter = vessel.mean(widest, step, 2 * vessel.diameter(widest));
  int back = tip;
  while (has_more(back) && vessel.between(back, tip) < diameter + 2 * grain) back += step;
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
struct Landing {
  double confidence = 0;
  Vec3 place;  ///< On the wall of the other vessel.
  const Stump* stump = nullptr;
};

class GapSearch {
 public:
  GapSearch(const Graph& graph, const std::vector<Vessel>& vessels, double grain)
      : grain_(grain), pieces_(graph.nodes.size()), widest_(graph.nodes.size()) {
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
    std::vector<Landing> landings(stumps_.size());
    parallel_for(context, std::ssize(stumps_), 64, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) landings[i] = best_landing(index, stumps_[i]);
    });
    std::vector<Finding> findings;
    for (std::size_t i = 0; i < stumps_.size(); ++i) {
      const Stump& stump = stumps_[i];
      const auto& [confidence, place, other] = landings[i];
      const Landing* back = other == nullptr ? nullptr : &landings[other - stumps_.data()];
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
      Stump stump = stump_of(graph, vessel, side, grain_);
      if (!(stump.diameter > kThinnest * grain_)) continue;
      stump.piece = piece;
      owners_.push_back({&vessel, piece, std::ssize(stumps_)});
      places_.push_back({stump.tip, stump.tip, stump.diameter / 2});
      stumps_.push_back(stump);
    }
    for (double next = 0; const Vessel::Station& station : vessel.stations) {
      if (station.along < next || station.diameter < kThinnest * grain_) continue;
      next = station.along + std::max(station.diameter / 3, 1.5 * grain_);
      const Vec3& place = graph.branches[station.branch].points[station.point];
      owners_.push_back({&vessel, piece, -1});
      places_.push_back({place, place, station.diameter / 2});
    }
  }

  Landing best_landing(const SegmentIndex& index, const Stump& stump) const {
    const double longest = 4.5 * stump.diameter + 3 * grain_;
    // A piece must be fed from somewhere, and most likely at its widest.
    const auto needs_feeding = [&](int piece) { return ramp(stump.diameter / widest_[piece], 0.55, 0.8); };
    const double own = ramp(stump.diameter / grain_, kThinnest, 2.6) * ramp(stump.confidence, 0.3, 0.8);
    Landing best;
    if (own == 0) return best;
    for (const Index number :
         index.with_middle_within(stump.tip + stump.heading * (0.7 * longest), 0.8 * longest)) {
      const auto& [vessel, piece, tip] = owners_[number];
      if (vessel == stump.vessel) continue;
      const TubeSegment& target = places_[number];
      const Vec3 way = normalized(target.start - stump.tip);
      const double gap = distance(target.start, stump.tip) - (tip < 0 ? target.start_radius : 0);
      const double ratio = 2 * target.start_radius / stump.diameter;
      const double fed =
          piece == stump.piece ? 0 : std::max(needs_feeding(stump.piece), needs_feeding(piece));
      double confidence = own * ramp(ratio, 0.45, 0.75) * ramp(gap / longest, 1, 0.7);
      if (tip < 0) {
        confidence *= 0.8 * fed * ramp(dot(way, stump.heading), 0.75, 0.92) * ramp(gap / longest, 0.85, 0.5) *
                      ramp(stump.support, 1, 3) * ramp(gap / grain_, 1, 2.5);
      } else {
        confidence *= std::lerp(0.7, 1.0, fed) * ramp(1 / ratio, 0.35, 0.6) *
                      ramp((dot(way, stump.heading) - dot(way, stumps_[tip].heading)) / 2, 0.6, 0.85);
      }
      // Of two ways on, one to a free end is the likelier.
      if (confidence > best.confidence * (best.stump != nullptr && tip < 0 ? 1.5 : 1))
        best = {confidence, stump.tip + way * gap, tip < 0 ? nullptr : &stumps_[tip]};
    }
    return best;
  }

  static constexpr double kThinnest = 1.6;  ///< In voxels. Thinner vessels break up for want of contrast.

  double grain_;
  DisjointSets pieces_;
  std::vector<double> widest_;  ///< By piece.
  std::vector<Stump> stumps_;
  std::vector<TubeSegment> places_;
  std::vector<Owner> owners_;
};

}  // namespace

std::vector<Finding> find_gaps(const Context& context, const Graph& graph, const std::vector<Vessel>& vessels,
                               double grain) {
  return GapSearch(graph, vessels, grain).run(graph, context);
}

}  // namespace tubula
