#include "tubula/graph/lesions/lesions.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula {
namespace {

constexpr struct CalibreChangeParameters {
  double min_loss_voxels = 0.6;           ///< The grid and the noise make a diameter vary this much.
  double sustained_diameters = 2.5;       ///< A calibre that lasts this long is no bulge.
  double plateau_diameters = 4;           ///< A flank ends after this length
  double plateau_rise = 1.1;              ///< without a rise by this factor.
  double recovery_share = 0.1;            ///< Of its depth, what is left of a lesion at its ends.
  Ramp stenosis_length{14, 5};            ///< In diameters. A long one is more likely a thin vessel.
  Ramp centre_confidence{0.1, 0.7};       ///< Of the diameter in the lesion,
  Ramp reference_confidence{0.25, 0.68};  ///< and beside it.
  Ramp stenosis_loss{0.16, 0.38};         ///< As a share of the diameter,
  Ramp stenosis_voxels{0.4, 1.25};        ///< and against the grid.
  double min_aneurysm_ratio = 1.4;        ///< To the wider neck. Just under the clinical 1.5.
  double max_neck_diameters = 2.5;        ///< How far from the widest place a neck is sought.
  Ramp aneurysm_ratio{1.25, 1.75};        ///< To the wider neck,
  Ramp aneurysm_voxels{1, 4};             ///< and against the grid.
  Ramp neck_symmetry{0.4, 0.75};          ///< Unequal necks suggest a change of vessel.
} kChange;

/// For each station, the diameter up to its own that the vessel sustains around it.
std::vector<double> sustained_diameters(const Vessel& vessel) {
  const int count = vessel.size();
  std::array<std::vector<int>, 2> narrower{std::vector<int>(count), std::vector<int>(count)};
  for (const int side : {0, 1}) {
    const int step = 2 * side - 1;
    for (int i = side * (count - 1); i >= 0 && i < count; i -= step) {
      int k = i + step;
      while (k >= 0 && k < count && vessel.diameter(k) >= vessel.diameter(i)) k = narrower[side][k];
      narrower[side][i] = k;
    }
  }
  std::vector<double> sustained(count);
  for (int i = 0; i < count; ++i) {
    const bool goes_on_unseen = narrower[0][i] < 0 || narrower[1][i] == count;
    const double length = vessel.between(std::max(narrower[0][i], 0), std::min(narrower[1][i], count - 1));
    sustained[i] = std::min(vessel.diameter(i), length / (goes_on_unseen ? 1 : kChange.sustained_diameters));
  }
  return sustained;
}

/// What lies on one side of a place, up to a tighter one.
struct Flank {
  double rim = 0;
  double sustained = 0;
  bool reaches_end = false;
};

Flank flank_of(const Vessel& vessel, const std::vector<double>& sustained, int place, int step,
               double voxel_size) {
  Flank flank{.rim = vessel.diameter(place)};
  int risen = place;
  for (int i = place + step; i >= 0 && i < vessel.size(); i += step) {
    const double diameter = vessel.diameter(i);
    // Of two that are as tight, the first counts.
    if (diameter < vessel.diameter(place) || (step < 0 && diameter == vessel.diameter(place))) return flank;
    // The floor of a long narrowing is a plateau too.
    const double plateau = kChange.plateau_diameters * std::max(flank.rim, 3 * voxel_size) *
                           (flank.rim <= 1.15 * vessel.diameter(place) ? 4 : 1);
    if (vessel.between(i, risen) > plateau) return flank;
    if (diameter > kChange.plateau_rise * vessel.diameter(risen)) risen = i;
    flank.rim = std::max(flank.rim, diameter);
    flank.sustained = std::max(flank.sustained, sustained[i]);
  }
  flank.reaches_end = true;
  return flank;
}

/// The first station from `place` for which `is_back` holds, or the vessel's end or the `farthest`.
template <class IsBack>
int first_where(const Vessel& vessel, int place, int step, const IsBack& is_back,
                double farthest = HUGE_VAL) {
  const int start = place;
  while (!is_back(vessel.diameter(place)) && vessel.between(start, place) < farthest && place + step >= 0 &&
         place + step < vessel.size())
    place += step;
  return place;
}

Finding finding_at(const Graph& graph, const Vessel& vessel, int place, std::array<int, 2> span,
                   double reference) {
  const Vessel::Station& station = vessel.stations[place];
  const Branch& branch = graph.branches[station.branch];
  Finding finding{.kind = station.diameter < reference ? FindingKind::stenosis : FindingKind::aneurysm,
                  .branch = station.branch,
                  .position = branch.points[station.point],
                  .diameter = station.diameter,
                  .reference_diameter = reference,
                  .length = vessel.between(span[0], span[1])};
  int first = place;
  while (first > 0 && vessel.stations[first - 1].branch == station.branch &&
         vessel.stations[first].point != 0)
    --first;
  if (vessel.stations[first].point != 0) first = place + station.point;
  finding.distance = vessel.between(place, first);
  for (int i = span[0]; i < span[1]; ++i) {
    const double diameter = (vessel.diameter(i) + vessel.diameter(i + 1)) / 2;
    finding.volume +=
        std::numbers::pi / 4 * (diameter * diameter - reference * reference) * vessel.between(i, i + 1);
  }
  finding.volume = std::abs(finding.volume);
  return finding;
}

/// Fills it in on `filled` too.
std::optional<CalibreChange> narrowing_at(const Graph& graph, const Vessel& vessel,
                                          const std::vector<double>& sustained, int place, double voxel_size,
                                          Vessel& filled) {
  const double tightest = vessel.diameter(place);
  const double least_loss = kChange.min_loss_voxels * voxel_size;
  const std::array flanks{flank_of(vessel, sustained, place, -1, voxel_size),
                          flank_of(vessel, sustained, place, 1, voxel_size)};
  // It must widen again on both sides, so that a taper does not count. At a junction, the other branches do.
  const auto is_at_junction = [&](int side) {
    const double other = flanks[1 - side].rim;
    return flanks[side].reaches_end && vessel.beyond[side] > 0.8 * other &&
           flanks[side].rim < (tightest + other) / 2 &&
           vessel.between(place, side * (vessel.size() - 1)) < vessel.beyond[side] + other;
  };
  const std::array at_junction{is_at_junction(0), is_at_junction(1)};
  const double widest_sustained =
      std::max(at_junction[0] ? 0 : flanks[0].sustained, at_junction[1] ? 0 : flanks[1].sustained);
  const double rim =
      at_junction[0] || at_junction[1] ? widest_sustained : std::min(flanks[0].rim, flanks[1].rim);
  // Between two bulges it is the vessel's own.
  if (rim - tightest < least_loss || widest_sustained < (tightest + rim) / 2) return std::nullopt;

  // The rim is a maximum, which noise raises. Means beside the narrowing are the better reference.
  const double recovered = rim - kChange.recovery_share * (rim - tightest);
  std::array<int, 2> span{};
  std::array<double, 2> means{};
  for (const int side : {0, 1}) {
    span[side] =
        first_where(vessel, place, 2 * side - 1, [&](double diameter) { return diameter >= recovered; });
    const int next = first_where(
        vessel, span[side], 2 * side - 1,
        [&](double diameter) { return diameter < (3 * recovered + tightest) / 4; }, 3 * recovered);
    means[side] =
        vessel.mean(span[side], 2 * side - 1, std::min(3 * recovered, vessel.between(span[side], next)));
  }
  const bool is_one_sided = at_junction[0] || at_junction[1];
  const double reference =
      is_one_sided ? means[at_junction[0] ? 1 : 0] : std::min((means[0] + means[1]) / 2, rim);
  if (reference - tightest < least_loss) return std::nullopt;
  int last = place;
  while (last + 1 < vessel.size() && vessel.diameter(last + 1) == tightest) ++last;
  // Inside a junction, a branch keeps the diameter of its first section.
  const int outward = at_junction[0] ? 1 : -1;
  const int tightest_place =
      is_one_sided
          ? first_where(vessel, place, outward, [&](double diameter) { return diameter > 1.05 * tightest; }) -
                outward
          : (place + last) / 2;
  Finding finding = finding_at(graph, vessel, tightest_place, span, reference);
  for (int i = span[0]; i <= span[1]; ++i)
    filled.stations[i].diameter = std::max(filled.diameter(i), reference);

  const auto mean_confidence = [&](int before, int after, double length) {
    constexpr auto kOf = &Vessel::Station::confidence;
    return (vessel.mean(before, -1, length, kOf) + vessel.mean(after, 1, length, kOf)) / 2;
  };
  const double sure = std::min(reference, 1.1 * widest_sustained);
  const double loss = 1 - tightest / sure;
  const double support =
      kChange.stenosis_length(finding.length / reference) *
      kChange.centre_confidence(mean_confidence(tightest_place, tightest_place, voxel_size)) *
      kChange.reference_confidence(mean_confidence(span[0], span[1], 3 * reference));
  finding.confidence = support * kChange.stenosis_loss(loss - (is_one_sided ? 0.1 : 0)) *
                       kChange.stenosis_voxels((sure - tightest) / voxel_size);
  return CalibreChange{finding, support};
}

std::optional<Finding> widening_at(const Graph& graph, const Vessel& vessel, int place, double voxel_size) {
  const double widest = vessel.diameter(place);
  std::array<double, 2> necks{};
  for (const int side : {0, 1}) {
    const int step = 2 * side - 1;
    int neck = place;
    int i = place + step;
    for (; i >= 0 && i < vessel.size() && vessel.between(i, place) < kChange.max_neck_diameters * widest;
         i += step) {
      if (vessel.diameter(i) > widest || (step < 0 && vessel.diameter(i) == widest)) break;
      if (vessel.diameter(i) < vessel.diameter(neck)) neck = i;
    }
    const double half = vessel.diameter(neck) / 3;
    necks[side] = (vessel.mean(neck, -1, half) + vessel.mean(neck, 1, half)) / 2;
    if ((i < 0 || i == vessel.size()) && vessel.beyond[side] > 0)
      necks[side] = std::min(necks[side], vessel.beyond[side]);
  }
  const double wider_neck = std::max(necks[0], necks[1]);
  if (widest < kChange.min_aneurysm_ratio * wider_neck || widest - wider_neck < 1.5 * voxel_size)
    return std::nullopt;
  const auto is_back = [&](double diameter) {
    return diameter <= wider_neck + kChange.recovery_share * (widest - wider_neck);
  };
  Finding finding = finding_at(
      graph, vessel, place, {first_where(vessel, place, -1, is_back), first_where(vessel, place, 1, is_back)},
      (necks[0] + necks[1]) / 2);
  finding.confidence = kChange.aneurysm_ratio(widest / wider_neck) *
                       kChange.aneurysm_voxels((widest - wider_neck) / voxel_size) *
                       kChange.neck_symmetry(std::min(necks[0], necks[1]) / wider_neck) *
                       kChange.centre_confidence(vessel.stations[place].confidence);
  return finding;
}

}  // namespace

std::vector<CalibreChange> find_calibre_changes(const Graph& graph, Vessel vessel, double voxel_size) {
  std::vector<CalibreChange> findings;
  const auto is_sound = [](const Vessel::Station& station) { return station.diameter >= 0; };
  if (vessel.size() < 3 || !std::ranges::all_of(vessel.stations, is_sound)) return findings;
  const Vessel given = vessel;
  const std::vector<double> sustained = sustained_diameters(given);
  const auto neighbours = [](const Vessel& of, int i) {
    return std::minmax({of.diameter(std::max(i - 1, 0)), of.diameter(std::min(i + 1, of.size() - 1))});
  };
  for (int i = 0; i < given.size(); ++i) {
    if (given.diameter(i) > neighbours(given, i).first ||
        (i > 0 && given.diameter(i) == given.diameter(i - 1)))
      continue;
    if (const auto found = narrowing_at(graph, given, sustained, i, voxel_size, vessel))
      findings.push_back(*found);
  }
  // Without the narrowings, between two of which the vessel would seem to bulge.
  for (int i = 1; i + 1 < vessel.size(); ++i) {
    if (vessel.diameter(i) < neighbours(vessel, i).second || vessel.diameter(i) == vessel.diameter(i - 1))
      continue;
    if (const auto found = widening_at(graph, vessel, i, voxel_size)) findings.push_back({*found});
  }
  return findings;
}

}  // namespace tubula
