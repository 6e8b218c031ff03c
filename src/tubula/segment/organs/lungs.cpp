#include <algorithm>
#include <cmath>

#include "tubula/core/statistics.hpp"
#include "tubula/segment/organs/organs.hpp"
#include "tubula/segment/tissue/lung_map.hpp"

namespace tubula::organs {
namespace {

/// Lengths are in mm, values in Hounsfield units and volumes in ml.
constexpr struct LungParameters {
  double neck = 3;  ///< The diaphragm's blur joins a lung to the gas below it by less.
  double min_piece = 20;
  float min_median = -930;    ///< Lung is denser than the gas of the bowel and the foam of the table,
  float min_spread = 60;      ///< and its vessels part its first and last deciles by this.
  double max_backward = 1.3;  ///< In the tissue's deviations from its middle. Blankets lie farther back.
  float max_core = -550;
  double min_blown_up = 300;  ///< One with emphysema is known by its size and its airways.
  double min_volume = 150;
  double min_chest_width = 170;  ///< Narrower lungs are one, or a child's.
  double midline_margin = 20;
  double max_stray_share = 0.2;  ///< Of a lung, across the midline.
  float max_aerated = -250;      ///< Consolidation keeps specks of air,
  double closing = 11;           ///< which lie this near to each other.
  float max_ground_glass = -170;
  double ground_glass_radius = 4;  ///< The blurred rim of a lung is thinner.
  double min_contact = 0.15;       ///< Of its surface, with aerated lung. Stool below the diaphragm has less.
  float max_free_air = -970;
  double free_air_radius = 7;  ///< Vessels lie closer together than this.
} kLungs;

double midline_of(const CoarseScan& scan, const Mask& lungs) {
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
  for (const Index at : scan.cells_of(lungs)) {
    least = std::min(least, scan.place(at).x);
    most = std::max(most, scan.place(at).x);
  }
  const double body = scan.centre_of(scan.where([&](Index at) {
                            return lungs[at] != 0 || scan.values()[at] > kLungs.max_aerated;
                          }))
                          .x;
  return most - least > kLungs.min_chest_width ? (least + most) / 2 : body;
}

double back_of(const CoarseScan& scan) {
  const Mask tissue = scan.where([&](Index at) { return scan.values()[at] > kLungs.max_aerated; });
  const double middle = scan.centre_of(tissue).y;
  double squares = 0;
  const Index3& size = scan.geometry().size;
  for (Index row = 0; row < size.y * size.z; ++row) {
    const auto first = tissue.begin() + row * size.x;
    squares += static_cast<double>(std::count(first, first + size.x, 1)) *
               std::pow(scan.place(row * size.x).y - middle, 2);
  }
  return middle +
         kLungs.max_backward * std::sqrt(squares / static_cast<double>(std::ranges::count(tissue, 1) + 1));
}

constexpr std::uint8_t kOtherGas = 2;

/// 1 in the cores of the lungs, and `kOtherGas` in those of the other large bodies of gas.
Mask kinds_of_gas(const CoarseScan& scan, const Mask& gas, const Mask& airways) {
  const Pieces pieces = scan.pieces(
      scan.eroded(scan.where([&](Index at) { return gas[at] != 0 && scan.values()[at] < kLungs.max_core; }),
                  kLungs.neck));
  const Mask near_airways = scan.dilated(airways, 2 * kLungs.neck);
  std::vector<std::vector<float>> values(pieces.volumes.size());
  Mask has_airway(values.size(), 0);
  std::vector<double> backward(values.size());
  const double back = back_of(scan);
  for (Index at = 0; at < scan.count(); ++at) {
    const std::uint32_t number = pieces.numbers[at];
    if (pieces.volumes[number] < kLungs.min_piece) continue;
    values[number].push_back(scan.values()[at]);
    backward[number] += scan.place(at).y - back;
    if (near_airways[at] != 0) has_airway[number] = 1;
  }
  Mask kinds(values.size(), 0);
  for (std::size_t number = 0; number < values.size(); ++number) {
    const std::vector<float>& own = values[number];
    if (own.empty()) continue;
    const bool is_lung = (backward[number] < 0 && quantile(own, 0.5) > kLungs.min_median &&
                          quantile(own, 0.9) - quantile(own, 0.1) > kLungs.min_spread) ||
                         (has_airway[number] != 0 && pieces.volumes[number] > kLungs.min_blown_up);
    kinds[number] = is_lung ? 1 : kOtherGas;
  }
  Mask cells(scan.count());
  scan.for_each([&](Index at) { cells[at] = kinds[pieces.numbers[at]]; });
  return cells;
}

/// The bodies of lung that are too dense to count as gas.
Mask ground_glass(const CoarseScan& scan, const Mask& aerated, const Mask& airways, const Mask& candidates) {
  Mask cores = scan.eroded(candidates, kLungs.ground_glass_radius);
  if (std::ranges::find(cores, 1) == cores.end()) return cores;
  Mask bodies = cores;
  scan.spread(bodies, candidates, 3);
  const Pieces pieces = scan.pieces(bodies);
  const Mask near = scan.dilated(aerated, kLungs.neck);
  const Mask near_airways = scan.dilated(airways, 2 * kLungs.neck);
  std::vector<double> votes(pieces.volumes.size());
  for (const Index at : scan.cells_of(bodies)) {
    // A whole lung can be dense.
    if (near_airways[at] != 0 && pieces.volumes[pieces.numbers[at]] > kLungs.min_blown_up)
      votes[pieces.numbers[at]] = HUGE_VAL;
    scan.beside(at, [&](Index other) {
      if (bodies[other] == 0) votes[pieces.numbers[at]] += near[at] - kLungs.min_contact;
    });
  }
  return scan.where([&](Index at) { return votes[pieces.numbers[at]] > 0; });
}

}  // namespace

Mask tell_sides(const CoarseScan& scan, const Mask& lungs) {
  const double midline = midline_of(scan, lungs);
  Mask sides;
  // The two touch behind the breastbone, so they are worn down until they part.
  for (const double radius : {0, 3, 6, 9, 12}) {
    const Pieces pieces = scan.pieces(scan.eroded(lungs, radius));
    std::vector<std::array<double, 3>> tallies(pieces.volumes.size());
    for (Index at = 0; at < scan.count(); ++at) {
      if (pieces.numbers[at] == 0) continue;
      const double aside = scan.place(at).x - midline;
      tallies[pieces.numbers[at]][2] += aside;
      if (std::abs(aside) > kLungs.midline_margin) ++tallies[pieces.numbers[at]][aside > 0 ? 1 : 0];
    }
    const auto is_joined = [&](std::uint32_t number) {
      const auto [right, left, aside] = tallies[number];
      return std::min(right, left) > kLungs.max_stray_share * (right + left) / 2;
    };
    sides.assign(scan.count(), 0);
    scan.for_each([&](Index at) {
      const std::uint32_t number = pieces.numbers[at];
      if (number != 0)
        sides[at] = (is_joined(number) ? scan.place(at).x - midline : tallies[number][2]) > 0 ? kLeftLung
                                                                                              : kRightLung;
    });
    bool any_joined = false;
    for (std::uint32_t number = 1; number < tallies.size(); ++number)
      any_joined = any_joined || is_joined(number);
    if (!any_joined) break;
  }
  scan.spread(sides, lungs, INT32_MAX);
  return sides;
}

double free_air_in(const CoarseScan& scan, const Mask& lungs) {
  const Mask air =
      scan.where([&](Index at) { return lungs[at] != 0 && scan.values()[at] < kLungs.max_free_air; });
  return static_cast<double>(std::ranges::count(scan.opened(air, kLungs.free_air_radius), 1)) *
         scan.cell_volume();
}

std::optional<Mask> find_lungs(const Context& context, const CoarseScan& scan, const Mask& airways) {
  const Field& values = scan.values();
  const Image cells = classify_cells(context, scan.image_of(values));
  const auto* kinds = cells.data<std::uint8_t>();
  const Mask gas = scan.where([&](Index at) { return kinds[at] == 1 && airways[at] == 0; });
  // Other gas spreads too, to keep its own rim.
  Mask owners = kinds_of_gas(scan, gas, airways);
  scan.spread(owners, gas, INT32_MAX);
  if (static_cast<double>(std::ranges::count(owners, 1)) * scan.cell_volume() < kLungs.min_volume)
    return std::nullopt;

  const Mask clear = scan.where([&](Index at) { return owners[at] == 1; });
  const Mask dense = ground_glass(scan, clear, airways, scan.where([&](Index at) {
    return values[at] < kLungs.max_ground_glass && owners[at] == 0 && kinds[at] < 2 && airways[at] == 0;
  }));
  Mask sides = tell_sides(scan, scan.where([&](Index at) { return clear[at] != 0 || dense[at] != 0; }));
  const Mask aerated = sides;
  const Mask rim = scan.dilated(aerated, kLungs.neck);
  // The rim of healthy lung is as dense, so only what lies clear of it counts as specks.
  Mask specks = sides;
  scan.spread(specks, scan.where([&](Index at) {
    return values[at] < kLungs.max_aerated && kinds[at] == 0 && airways[at] == 0;
  }),
              8);
  for (const std::uint8_t side : {kRightLung, kLeftLung}) {
    const Mask own =
        scan.where([&](Index at) { return specks[at] == side && (aerated[at] != 0 || rim[at] == 0); });
    const Mask whole = scan.filled_by_slice(scan.closed(own, kLungs.closing));
    scan.for_each([&](Index at) {
      if (whole[at] != 0 && sides[at] == 0 && owners[at] != kOtherGas) sides[at] = side;
    });
  }
  return sides;
}

}  // namespace tubula::organs
