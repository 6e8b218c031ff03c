#include "tubula/pipeline/masks/census.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <unordered_map>

#include "tubula/pipeline/masks/value_runs.hpp"

namespace tubula {
namespace {

constexpr struct LabelDetectionParameters {
  double rounding_error = 2e-3;  ///< Of a label that is stored as a float.
  double slope_error = 0.25;     ///< A slope that spreads 128 labels over a byte moves each this far.
} kLabels;

void add_to(Tally& sum, const Tally& other) {
  sum.number = other.number;
  sum.voxels += other.voxels;
  sum.runs += other.runs;
  sum.ramps += other.ramps;
  sum.lowest = std::min(sum.lowest, other.lowest);
  sum.highest = std::max(sum.highest, other.highest);
}

template <class T>
bool is_on_ramp(const T* values, Index at, const Index3& size) {
  const Index count = size.x * size.y * size.z;
  return std::ranges::any_of(std::array{Index{1}, size.x, size.x * size.y}, [&](Index step) {
    if (at < step || at + step >= count) return false;
    const auto [low, high] = std::minmax(values[at - step], values[at + step]);
    return low < values[at] && values[at] < high;
  });
}

}  // namespace

Index nearest_label(double value) {
  constexpr double kFarthest = 9e18;
  return static_cast<Index>(std::clamp(value, -kFarthest, kFarthest) + std::copysign(0.5, value));
}

void Census::add(const Census& other) {
  zeros += other.zeros;
  if (tallies.size() > kMostTallies) return;
  std::vector<Tally> both(tallies.size() + other.tallies.size());
  std::ranges::merge(tallies, other.tallies, both.begin(), {}, &Tally::number, &Tally::number);
  tallies.clear();
  for (const Tally& tally : both) {
    if (tallies.empty() || tallies.back().number != tally.number) tallies.emplace_back();
    add_to(tallies.back(), tally);
  }
}

Index Census::voxels() const {
  Index sum = zeros;
  for (const Tally& tally : tallies) sum += tally.voxels;
  return sum;
}

Index Census::voxels_of(Index number) const {
  const auto found = std::ranges::lower_bound(tallies, number, {}, &Tally::number);
  return (number == 0 ? zeros : 0) + (found != tallies.end() && found->number == number ? found->voxels : 0);
}

double Census::lowest() const {
  return tallies.empty() ? 0 : std::min(tallies.front().lowest, zeros > 0 ? 0 : HUGE_VAL);
}

double Census::highest() const {
  return tallies.empty() ? 0 : std::max(tallies.back().highest, zeros > 0 ? 0 : -HUGE_VAL);
}

bool Census::is_whole() const {
  return tallies.size() <= kMostTallies && std::ranges::all_of(tallies, [&](const Tally& tally) {
           const double error = std::abs(tally.lowest - static_cast<double>(tally.number));
           return tally.highest - tally.lowest <= kLabels.rounding_error &&
                  error <= (tally.number == 0 && zeros > 0 ? kLabels.rounding_error : kLabels.slope_error);
         });
}

bool Census::is_graded() const {
  // A thin wall around a lumen is a ramp too, so a few low numbers are always labels.
  if (tallies.size() < (highest() - lowest() > 32 ? 3U : 8U)) return false;
  Index runs = 0;
  Index ramps = 0;
  for (std::size_t i = zeros > 0 ? 0 : 1; i + 1 < tallies.size(); ++i) {
    runs += tallies[i].runs;
    ramps += tallies[i].ramps;
  }
  return 3 * ramps > runs;
}

Census take_census(const Context& context, const Image& image) {
  Census whole;
  std::mutex mutex;
  std::atomic<bool> is_full = false;
  for_each_voxel_piece(context, image, [&](const auto* values, Index begin, Index end) {
    if (is_full) return;
    Census piece;
    std::unordered_map<Index, Tally> tallies;
    Tally* last = nullptr;
    for_each_value_run(values, begin, end, [&](Index first, Index length) {
      const double value = mask_value(values[first]);
      if (value == 0) {
        piece.zeros += length;
        return;
      }
      const Index number = nearest_label(value);
      if (last == nullptr || last->number != number) last = &tallies[number];
      const bool is_ramp = number != 0 && is_on_ramp(values, first, image.geometry().size);
      add_to(*last, {number, length, 1, is_ramp ? 1 : 0, value, value});
    });
    for (const auto& [number, tally] : tallies) piece.tallies.push_back(tally);
    std::ranges::sort(piece.tallies, {}, &Tally::number);
    const std::scoped_lock lock(mutex);
    whole.add(piece);
    is_full = whole.tallies.size() > Census::kMostTallies;
  });
  return whole;
}

}  // namespace tubula
