#include "tubula/graph/gaps.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tubula/core/ramp.hpp"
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
  const double diameter = vessel.mean_diameter(widest, step, 2 * vessel.diameter(widest));
  int back = tip;
  while (has_more(back) && vessel.between(back, tip) < diameter + 2 * grain) back += step;
  return {&vessel,
          vessel.stations[tip],
          place(tip),
          normalized(place(tip) - place(back)),
          diameter,
          vessel.between(widest, tip),
          vessel.between(0, vessel.size() - 1) / diameter};
}

double longest_gap(const Stump& stump, double grain) {
  return 4 * stump.diameter + 3 * grain;
}

double confidence_in_gap(const Stump& a, const Stump& b, double grain) {
  const Vec3 across = normalized(b.tip - a.tip);
  const auto [thin, thick] = std::minmax(a.diameter, b.diameter);
  const double length = distance(a.tip, b.tip) / std::min(longest_gap(a, grain), longest_gap(b, grain));
  return ramp(std::min(dot(a.heading, across), -dot(b.heading, across)), 0.55, 0.85) *
         ramp(thin / thick, 0.45, 0.75) * ramp(thin / grain, 1.5, 3) * ramp(length, 1, 0.6) *
         ramp(std::min(a.support, b.support), 0.5, 2);
}

}  // namespace

std::vector<Finding> find_gaps(const Graph& graph, const std::vector<Vessel>& vessels, double grain) {
  std::vector<Stump> stumps;
  std::vector<TubeSegment> tips;
  for (const Vessel& vessel : vessels) {
    for (const int side : {0, 1}) {
      if (vessel.beyond[side] > 0) continue;
      const Stump stump = stump_of(graph, vessel, side, grain);
      if (!(stump.diameter > 1.5 * grain)) continue;
      stumps.push_back(stump);
      tips.push_back({stump.tip, stump.tip});
    }
  }
  if (stumps.empty()) return {};
  const SegmentIndex index(tips);
  std::vector<std::pair<double, Index>> best(stumps.size());
  for (Index i = 0; i < std::ssize(stumps); ++i) {
    for (const Index other : index.with_middle_within(stumps[i].tip, longest_gap(stumps[i], grain))) {
      if (stumps[other].vessel != stumps[i].vessel)
        best[i] = std::max(best[i], {confidence_in_gap(stumps[i], stumps[other], grain), other});
    }
  }
  std::vector<Finding> findings;
  for (Index i = 0; i < std::ssize(stumps); ++i) {
    const auto [confidence, other] = best[i];
    if (confidence == 0 || other < i || best[other].second != i) continue;
    const Stump& a = stumps[i];
    const Stump& b = stumps[other];
    const double reference = (a.diameter + b.diameter) / 2;
    const double gap = distance(a.tip, b.tip);
    findings.push_back({.branch = a.station.branch,
                        .distance = a.station.point == 0 ? 0 : graph.branches[a.station.branch].length(),
                        .position = (a.tip + b.tip) / 2.0,
                        .reference_diameter = reference,
                        .length = gap + a.taper + b.taper,
                        .volume = std::numbers::pi / 4 * reference * reference * gap,
                        .confidence = confidence});
  }
  return findings;
}

}  // namespace tubula
