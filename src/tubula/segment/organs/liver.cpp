// The liver is the largest even body of soft tissue on the right. It is parted from its neighbours of the
// same grey value where it narrows toward them.

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "tubula/compute/tasks.hpp"
#include "tubula/core/disjoint_sets.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/filters/loops_cpu.hpp"
#include "tubula/segment/organs/organs.hpp"

namespace tubula::organs {
namespace {

/// Lengths are in mm, values in Hounsfield units and volumes in ml.
constexpr struct LiverParameters {
  float fine_blur = 1.5F;
  float broad_blur = 3;
  float min_soft = 20;     ///< Above fat,
  float max_soft = 280;    ///< and below bone.
  double off_centre = 20;  ///< The liver's deepest place lies this far to the right at least,
  float min_depth = 20;    ///< and is this deep.
  float core_depth = 17;
  float core_tolerance = 10;
  float min_tolerance = 25;       ///< Its tissue is within this of its level,
  float tolerance_share = 0.25F;  ///< or within this share of that.
  float vessel_rise = 200;
  float valley = 0.4F;  ///< In tolerances: the fat between two organs.
  double widest_vessel = 5;
  float min_neck = 4;                     ///< Two parts are one organ if the neck between them is this deep,
  float neck_share = 0.35F;               ///< and has this share of the lesser part's depth,
  float neck_share_per_tolerance = 0.7F;  ///< or more if their values differ.
  double bulk_radius = 11;                ///< Muscle and bowel are thinner.
  double min_bulk = 20;
  int edge_cells = 6;  ///< The organ's own edges reach this far from its bulk.
  double lesion_radius = 7.4;
  double lesion_reach = 7.5;          ///< A lesion has liver this near
  double lesion_share = 0.35;         ///< to this share of its rim.
  double bright_lesion_share = 0.45;  ///< A kidney has less beside it.
  double closing = 10;
  double opening = 3.6;
  double min_volume = 300;
  double sure_volume = 900;
  double over_tumour = 2;      ///< A darker body must be so many times as large to be the liver.
  double max_bony_rim = 0.25;  ///< The brain has more.
} kLiver;

/// The common values, the brightest first.
std::vector<float> modes_of(const Field& values, const Mask& core) {
  constexpr float kWidth = 3;
  constexpr float kCommon = 0.4F;
  std::vector<float> counts(static_cast<std::size_t>(kLiver.max_soft) + 1);
  for (std::size_t at = 0; at < core.size(); ++at) {
    if (core[at] != 0) ++counts[std::lround(std::clamp(values[at], 0.0F, kLiver.max_soft))];
  }
  std::vector<float> smooth(counts.size());
  for (Index i = 0; i < std::ssize(counts); ++i) {
    for (Index k = 0; k < std::ssize(counts); ++k)
      smooth[i] += counts[k] * std::exp(-static_cast<float>((i - k) * (i - k)) / (2 * kWidth * kWidth));
  }
  const float least = kCommon * std::ranges::max(smooth);
  std::vector<float> modes;
  for (Index level = std::ssize(smooth) - 1; level >= 0; --level) {
    const bool is_peak = (level == 0 || smooth[level - 1] <= smooth[level]) &&
                         (level + 1 == std::ssize(smooth) || smooth[level + 1] < smooth[level]);
    if (is_peak && smooth[level] >= least) modes.push_back(static_cast<float>(level));
  }
  if (modes.empty()) modes.push_back(0);
  return modes;
}

/// What a watershed needs of a cell. Other cells are named by their ranks.
struct RankedCell {
  Index at;
  float depth;
  float value;
  int uphill;  ///< The deepest of the earlier neighbours, or -1.
  int earlier_count;
  std::array<int, 6> earlier;
};

/// The deepest first. All threads look the neighbours up, which leaves little for the one that floods.
UnsetVector<RankedCell> ranked_by_depth(const CoarseScan& scan, const Mask& mask, const Field& depths,
                                        const Field& values) {
  const std::vector<Index> listed = scan.cells_of(mask);
  const CpuLoops loops{scan.host(), 4096};
  std::vector<std::pair<float, Index>> order(listed.size());
  loops.for_each("", std::ssize(order), [&](Index i) { order[i] = {-depths[listed[i]], listed[i]}; });
  sort_in_parallel(scan.host(), order);
  UnsetVector<int> ranks(scan.count());
  loops.for_each("", std::ssize(order),
                 [&](Index rank) { ranks[order[rank].second] = static_cast<int>(rank); });
  UnsetVector<RankedCell> cells(order.size());
  loops.for_each("", std::ssize(listed), [&](Index i) {
    const Index at = listed[i];
    RankedCell cell{.at = at, .depth = depths[at], .value = values[at], .uphill = -1};
    float deepest = 0;
    scan.beside(at, [&](Index other) {
      if (mask[other] == 0 || ranks[other] > ranks[at]) return;
      cell.earlier[cell.earlier_count++] = ranks[other];
      if (cell.uphill >= 0 && depths[other] <= deepest) return;
      cell.uphill = ranks[other];
      deepest = depths[other];
    });
    cells[ranks[at]] = cell;
  });
  return cells;
}

class LiverFinder {
 public:
  explicit LiverFinder(const CoarseScan& scan) : scan_(scan) {
    const Field soft = scan.field([&](Index at) { return std::clamp(scan.values()[at], -100.0F, 400.0F); });
    fine_ = scan.smoothed(soft, kLiver.fine_blur);
    broad_ = scan.smoothed(soft, kLiver.broad_blur);
  }

  /// Muscle and most tumours are darker than the liver. A brighter tumour is told by being small for one.
  std::optional<Mask> find() {
    const Mask deep = deepest_body();
    if (deep.empty()) return std::nullopt;
    std::optional<Mask> best;
    double most = 0;
    for (const float level : modes_of(broad_, deep)) {
      std::optional<Mask> found = find_at(level, deep);
      const double volume =
          found ? static_cast<double>(std::ranges::count(*found, 1)) * scan_.cell_volume() : 0;
      if (volume > kLiver.over_tumour * most) {
        best = std::move(found);
        most = volume;
      }
      if (most > kLiver.sure_volume) break;
    }
    return best;
  }

 private:
  std::optional<Mask> find_at(float level, const Mask& deep) {
    level_ = level;
    const Mask core = scan_.where(
        [&](Index at) { return deep[at] != 0 && std::abs(broad_[at] - level_) < kLiver.core_tolerance; });
    tolerance_ = std::max(kLiver.min_tolerance, kLiver.tolerance_share * level_);
    const Field capped = scan_.field([&](Index at) { return std::min(fine_[at], level_); });
    const Field closed = scan_.without_valleys(capped);
    valleys_ = scan_.field([&](Index at) { return (closed[at] - capped[at]) / tolerance_; });
    brighter_organs_ = scan_.opened(scan_.where([&](Index at) { return broad_[at] > level_ + tolerance_; }),
                                    kLiver.widest_vessel);

    keep_bright_lesions(deep);

    Mask liver = with_lesions(without_appendages(part_with(core, tissue_like())));
    liver = scan_.closed(liver, kLiver.closing);
    const Mask room = scan_.filled_by_slice(
        scan_.where([&](Index at) { return liver[at] != 0 && fine_[at] > 0 && brighter_organs_[at] == 0; }));
    liver = scan_.opened(room, kLiver.opening);
    scan_.spread(liver, room, 1);
    const Pieces pieces = scan_.pieces(liver);
    const auto largest = std::ranges::max_element(pieces.volumes);
    liver = scan_.where([&](Index at) { return pieces.numbers[at] == largest - pieces.volumes.begin(); });
    if (*largest < kLiver.min_volume || is_in_bone(liver)) return std::nullopt;
    // Partial volume has kept the outermost cells from looking like the rest.
    scan_.spread(liver, scan_.where([&](Index at) {
      return std::abs(scan_.values()[at] - level_) < tolerance_ && valleys_[at] < kLiver.valley;
    }),
                 1);
    return liver;
  }

  /// Empty if nothing is deep enough.
  Mask deepest_body() const {
    const double middle = scan_.centre_of(scan_.where([&](Index at) { return scan_.values()[at] > -200; })).x;
    Field depths = scan_.depths(
        scan_.where([&](Index at) { return fine_[at] > kLiver.min_soft && broad_[at] < kLiver.max_soft; }));
    const Index columns = scan_.geometry().size.x;
    scan_.for_each([&](Index at) {
      if (static_cast<double>(at % columns) * scan_.geometry().spacing.x > middle - kLiver.off_centre)
        depths[at] = 0;
    });
    const auto deepest = std::ranges::max_element(depths);
    if (*deepest < kLiver.min_depth || std::isinf(*deepest)) return {};
    const float least = std::min(*deepest / 2, kLiver.core_depth);
    const Pieces pieces = scan_.pieces(scan_.where([&](Index at) { return depths[at] > least; }));
    const std::uint32_t number = pieces.numbers[deepest - depths.begin()];
    return scan_.where([&](Index at) { return pieces.numbers[at] == number; });
  }

  /// A bright lump with liver around it is no organ of its own. The heart's chambers lie too far left for
  /// `deep`.
  void keep_bright_lesions(const Mask& deep) {
    const Mask cores = scan_.eroded(brighter_organs_, kLiver.bulk_radius);
    if (scan_.cells_of(scan_.where([&](Index at) { return cores[at] != 0 && deep[at] != 0; })).empty())
      return;
    const Pieces lumps = scan_.pieces(scan_.dilated(cores, kLiver.bulk_radius + kLiver.widest_vessel));
    std::vector<double> votes(lumps.volumes.size());
    std::vector<Index> in_deep(votes.size());
    for (const Index at : scan_.cells_of(scan_.where([&](Index cell) { return lumps.numbers[cell] != 0; }))) {
      if (cores[at] != 0) in_deep[lumps.numbers[at]] += deep[at] != 0 ? 1 : -1;
      scan_.beside(at, [&](Index other) {
        if (lumps.numbers[other] == 0)
          votes[lumps.numbers[at]] +=
              (std::abs(broad_[other] - level_) < tolerance_ ? 1 : 0) - kLiver.bright_lesion_share;
      });
    }
    scan_.for_each([&](Index at) {
      if (votes[lumps.numbers[at]] <= 0 || in_deep[lumps.numbers[at]] <= 0 || fine_[at] <= level_) return;
      brighter_organs_[at] = 0;
      fine_[at] = level_;
    });
  }

  Mask tissue_like() const {
    return scan_.filled(scan_.where([&](Index at) {
      return fine_[at] > level_ - tolerance_ && fine_[at] < level_ + kLiver.vessel_rise &&
             valleys_[at] < kLiver.valley && brighter_organs_[at] == 0;
    }));
  }

  /// A watershed of the depth, whose basins merge unless a neck parts them. This is the one with most of
  /// `core`.
  Mask part_with(const Mask& core, const Mask& tissue) const {
    struct Basin {
      float peak;
      double sum = 0;
      double cells = 0;
    };
    const Field depths = scan_.smoothed(scan_.depths(tissue), kLiver.fine_blur);
    const Field values = scan_.field([&](Index at) { return std::min(fine_[at], level_ + tolerance_); });
    const UnsetVector<RankedCell> cells = ranked_by_depth(scan_, tissue, depths, values);
    std::vector<int> owners(cells.size());
    std::vector<Basin> basins;
    DisjointSets merged(cells.size());
    for (std::size_t rank = 0; rank < cells.size(); ++rank) {
      const RankedCell& cell = cells[rank];
      const int owner = owners[rank] =
          cell.uphill < 0 ? static_cast<int>(basins.size()) : merged.find(owners[cell.uphill]);
      if (cell.uphill < 0) basins.push_back({cell.depth});
      basins[owner].sum += cell.value;
      ++basins[owner].cells;
      if (cell.depth < kLiver.min_neck) continue;
      for (const int other : std::span(cell.earlier).first(cell.earlier_count)) {
        if (owners[other] == owner || merged.find(owners[other]) == merged.find(owner)) continue;
        const Basin a = basins[merged.find(owner)];
        const Basin b = basins[merged.find(owners[other])];
        const double difference = std::abs(a.sum / a.cells - b.sum / b.cells) / tolerance_;
        if (cell.depth <
            (kLiver.neck_share + kLiver.neck_share_per_tolerance * difference) * std::min(a.peak, b.peak))
          continue;
        merged.join(owner, owners[other]);
        basins[merged.find(owner)] = {std::max(a.peak, b.peak), a.sum + b.sum, a.cells + b.cells};
      }
    }
    std::vector<Index> votes(basins.size() + 1);
    for (std::size_t rank = 0; rank < cells.size(); ++rank) {
      owners[rank] = merged.find(owners[rank]);
      votes[owners[rank]] += core[cells[rank].at];
    }
    const Index chosen = std::ranges::max_element(votes) - votes.begin();
    Mask part(scan_.count(), 0);
    for (std::size_t rank = 0; rank < cells.size(); ++rank)
      part[cells[rank].at] = owners[rank] == chosen ? 1 : 0;
    return part;
  }

  Mask without_appendages(const Mask& part) const {
    const Pieces bulk =
        scan_.pieces(scan_.opened(scan_.closed(part, kLiver.widest_vessel), kLiver.bulk_radius));
    Mask kept = scan_.where([&](Index at) { return bulk.volumes[bulk.numbers[at]] > kLiver.min_bulk; });
    scan_.spread(kept, part, kLiver.edge_cells);
    return kept;
  }

  Mask with_lesions(const Mask& liver) const {
    const Mask darker = scan_.where([&](Index at) {
      return liver[at] == 0 && fine_[at] > kLiver.min_tolerance && broad_[at] < level_ && valleys_[at] < 1;
    });
    const Pieces lumps = scan_.pieces(scan_.opened(scan_.filled(darker), kLiver.lesion_radius));
    const Mask near = scan_.dilated(liver, kLiver.lesion_reach);
    std::vector<double> votes(lumps.volumes.size());
    for (Index at = 0; at < scan_.count(); ++at) {
      if (lumps.numbers[at] == 0) continue;
      scan_.beside(at, [&](Index other) {
        if (lumps.numbers[other] == 0) votes[lumps.numbers[at]] += near[at] - kLiver.lesion_share;
      });
    }
    return scan_.where([&](Index at) { return liver[at] != 0 || votes[lumps.numbers[at]] > 0; });
  }

  bool is_in_bone(const Mask& organ) const {
    const Mask inner = scan_.dilated(organ, kLiver.widest_vessel);
    double balance = 0;
    for (const Index at : scan_.cells_of(scan_.dilated(organ, kLiver.closing))) {
      if (inner[at] == 0) balance += (fine_[at] > kLiver.max_soft ? 1 : 0) - kLiver.max_bony_rim;
    }
    return balance > 0;
  }

  const CoarseScan& scan_;
  Field fine_;
  Field broad_;
  Field valleys_;
  Mask brighter_organs_;
  float level_ = 0;
  float tolerance_ = 0;
};

}  // namespace

std::optional<Mask> find_liver(const CoarseScan& scan) {
  return LiverFinder(scan).find();
}

}  // namespace tubula::organs
