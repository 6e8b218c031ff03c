#include "tubula/segment/airway/front.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "tubula/core/vector_math.hpp"

namespace tubula::airway {
namespace {

constexpr int kClosed =
    -2;  // In place of the number of a state whose path is final, or of a voxel that is no lumen.

// In Hounsfield units.
constexpr float kBrightestLumen = -250;
constexpr float kClearWall = 150;
constexpr float kCostOffset = 30;
// In mm.
constexpr float kLongestGap = 2.5F;
constexpr float kLongestVenture = 8;

/// Positive floats sort as their bits do.
std::uint64_t entry_of(float cost, int number) {
  return std::uint64_t{std::bit_cast<std::uint32_t>(cost)} << 32 | static_cast<std::uint32_t>(number);
}

float cost_of(float step, float wall) {
  return step / ((wall + kCostOffset) * (wall + kCostOffset));
}

}  // namespace

Front::Front(const Scan& scan, const Index3& seed, const Lid& lid)
    : scan_(scan), lid_(lid), probe_(scan), numbers_(scan.values.size) {
  for (int axis = 0; axis < kAxes; ++axis) lengths_.at(axis) = norm(scan.place_of(kSteps.at(axis)));
  // A chest takes up to this many, which are too large to be copied as they grow.
  states_.reserve(1 << 20);
  const int first = meet(seed, 0, true);
  states_[first].cost = 0;
  queue_.push(entry_of(0, first));
}

bool Front::advance(const LumenMask& confirmed) {
  const std::size_t before = visits_.size();
  for (std::size_t i = 0; i < before; ++i) {
    if (ventures_[i] == 0) continue;
    ventures_[i] = confirmed.owner(visits_[i].voxel.as<Index>()) >= 0 ? 0 : venture_of(visits_[i]);
  }
  for (const int number : std::exchange(waiting_, {})) expand_or_wait(number);
  while (!queue_.empty()) {
    const int number = static_cast<std::int32_t>(queue_.top());
    queue_.pop();
    if (!queue_.empty()) __builtin_prefetch(&states_[static_cast<std::int32_t>(queue_.top())]);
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

std::uint32_t Front::open_neighbours(const Index3& voxel) const {
  std::uint32_t open = 0;
  if (scan_.is_inner(voxel)) {
    const auto numbers = numbers_.around(voxel);
    for (int axis = 0; axis < kAxes; ++axis) {
      open |= static_cast<std::uint32_t>(numbers[kAxes + 1 + axis] >= 0) << axis;
      open |= static_cast<std::uint32_t>(numbers[kAxes - 1 - axis] >= 0) << (axis + kAxes);
    }
    // The front jumps about the tree, so most of its time would go in waiting for memory.
    for (const int number : numbers) __builtin_prefetch(&states_[std::max(number - 1, 0)]);
    return open;
  }
  for (int k = 0; k < 2 * kAxes; ++k) {
    if (scan_.contains(voxel + kSteps[k]) && numbers_.get(voxel + kSteps[k]) >= 0) open |= 1U << k;
  }
  return open;
}

void Front::expand_or_wait(int number) {
  const State from = states_[number];
  if (ventures_[from.order] > kLongestVenture) return waiting_.push_back(number);
  const Index3 here = from.visit.voxel.as<Index>();
  for (std::uint32_t open = open_neighbours(here); open != 0; open &= open - 1) {
    const int neighbour = std::countr_zero(open);
    const Index3 voxel = here + kSteps[neighbour];
    int next = numbers_.get(voxel) - 1;
    if (next < 0 &&
        (scan_[voxel] > kBrightestLumen || scan_[voxel] < kPadding || lid_.covers(scan_.place_of(voxel)))) {
      numbers_.set(voxel, kClosed + 1);
      continue;
    }
    if (next < 0) next = meet(voxel, from.wide_axis, from.visit.parent < 0 || from.wall > kClearWall);
    State& to = states_[next];
    const float step = lengths_[neighbour % kAxes];
    // Clearance draws a path to the middle of a wide airway. In a narrow one, the middle is the darkest.
    float wall = to.visit.wide ? 500 + 150 * to.clearance : kSolid - scan_[voxel];
    if (from.cost + cost_of(step, wall) >= to.cost) continue;
    if (!to.visit.wide) {
      const float to_beat = std::sqrt(step / (to.cost - from.cost)) - kCostOffset;
      wall = probe_.narrow_wall(voxel, neighbour % kAxes, std::max(to_beat, scan_.faintest_wall / 2));
    }
    const float gain = step * (std::min(wall / scan_.faintest_wall, 3.0F) - 1);
    const float gap = std::max(from.gap - gain, 0.0F);
    const float cost = from.cost + cost_of(step, wall);
    if (gap > kLongestGap || cost >= to.cost) continue;
    to.visit = {to.visit.voxel, from.order, gain, step, to.clearance >= 2.5F, to.visit.wide};
    to.cost = cost;
    to.gap = gap;
    to.wall = wall;
    queue_.push(entry_of(cost, next));
  }
}

}  // namespace tubula::airway
