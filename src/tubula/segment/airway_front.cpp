#include "tubula/segment/airway_front.hpp"

#include <algorithm>
#include <utility>

#include "tubula/core/vector_math.hpp"

namespace tubula::airway {
namespace {

constexpr int kClosed = -2;  // In place of the number of a state whose path is final.

// In Hounsfield units.
constexpr float kBrightestLumen = -250;
constexpr float kClearWall = 150;
constexpr float kCostOffset = 30;
// In mm.
constexpr float kLongestGap = 2.5F;
constexpr float kLongestVenture = 12;

}  // namespace

Front::Front(const Scan& scan, const Index3& seed) : scan_(scan), probe_(scan), numbers_(scan.values.size) {
  const int first = meet(seed, 0, true);
  states_[first].cost = 0;
  queue_.emplace(0, first);
}

bool Front::advance(const LumenMask& confirmed) {
  const std::size_t before = visits_.size();
  for (std::size_t i = 0; i < before; ++i) {
    ventures_[i] = confirmed.owner(visits_[i].voxel.as<Index>()) >= 0 ? 0 : venture_of(visits_[i]);
  }
  for (const int number : std::exchange(waiting_, {})) expand_or_wait(number);
  while (!queue_.empty()) {
    const int number = queue_.top().second;
    queue_.pop();
    if (states_[number].order >= 0) continue;
    states_[number].order = static_cast<int>(visits_.size());
    visits_.push_back(states_[number].visit);
    numbers_.set(visits_.back().voxel.as<Index>(), kClosed + 1);
    ventures_.push_back(venture_of(visits_.back()));
    expand_or_wait(number);
  }
  return visits_.size() > before;
}

int Front::meet(const Index3& voxel, int likely_axis, bool may_be_wide) {
  State state{.visit = {voxel.as<std::int32_t>()}};
  for (int k = 0; k < kAxes && may_be_wide && scan_[voxel] < kAir && !state.visit.wide; ++k) {
    state.wide_axis = (likely_axis + k) % kAxes;
    const std::optional<float> clearance = probe_.wide_wall(voxel, state.wide_axis);
    state.visit.wide = clearance.has_value();
    state.clearance = clearance.value_or(0);
  }
  states_.push_back(state);
  numbers_.set(voxel, static_cast<int>(states_.size()));
  return static_cast<int>(states_.size()) - 1;
}

float Front::venture_of(const Visit& visit) const {
  return visit.parent < 0 ? 0
                          : ventures_[visit.parent] + (visit.roomy  ? 0
                                                       : visit.wide ? visit.step / 2
                                                                    : visit.step);
}

void Front::expand_or_wait(int number) {
  const State from = states_[number];
  if (ventures_[from.order] > kLongestVenture) return waiting_.push_back(number);
  for (int neighbour = 0; neighbour < 2 * kAxes; ++neighbour) {
    const Index3 voxel = from.visit.voxel.as<Index>() + kSteps[neighbour];
    if (!scan_.contains(voxel)) continue;
    int next = numbers_.get(voxel) - 1;
    if (next == kClosed || (next < 0 && (scan_[voxel] > kBrightestLumen || scan_[voxel] < kPadding)))
      continue;
    if (next < 0) next = meet(voxel, from.wide_axis, from.visit.parent < 0 || from.wall > kClearWall);
    State& to = states_[next];
    if (to.cost <= from.cost) continue;

    const float step = norm(scan_.place_of(kSteps[neighbour]));
    const float to_beat = std::sqrt(step / (to.cost - from.cost)) - kCostOffset;
    const float least = std::max(to_beat, scan_.faintest_wall / 2);
    // Clearance draws a path to the middle of a wide airway. In a narrow one, the middle is the darkest.
    const float wall =
        to.visit.wide ? 500 + 150 * to.clearance : probe_.narrow_wall(voxel, neighbour % kAxes, least);
    const float gain = step * (std::min(wall / scan_.faintest_wall, 3.0F) - 1);
    const float gap = std::max(from.gap - gain, 0.0F);
    const float cost = from.cost + step / ((wall + kCostOffset) * (wall + kCostOffset));
    if (gap > kLongestGap || cost >= to.cost) continue;
    to.visit = {to.visit.voxel, from.order, gain, step, to.clearance >= 2.5F, to.visit.wide};
    to.cost = cost;
    to.gap = gap;
    to.wall = wall;
    queue_.emplace(cost, next);
  }
}

}  // namespace tubula::airway
