#include "tubula/segment/airway/front.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "tubula/core/vector_math.hpp"

namespace tubula::airway {
namespace {

constexpr struct FrontParameters {
  float max_lumen_hu = -250;        ///< Partial volume brightens a thin lumen this far.
  float clear_wall_hu = 150;        ///< Only past such a wall is a wide lumen looked for.
  float cost_offset_hu = 30;        ///< Keeps a step without any wall finite in cost.
  float max_gap_mm = 2.5F;          ///< Noise and bifurcations hide a wall for this long.
  float max_unconfirmed_mm = 8;     ///< Keeps the front from filling the lung.
  float wide_wall_hu = 500;         ///< A wide lumen counts as having this wall,
  float clearance_hu_per_mm = 150;  ///< and more toward its middle.
  float max_wall_ratio = 3.0F;      ///< In minimum wall contrasts. More is no better evidence.
  float central_mm = 2.5F;          ///< This far from any wall, a step needs no confirming.
} kFront;

constexpr int kClosed =
    -2;  // In place of the number of a state whose path is final, or of a voxel that is no lumen.

/// Positive floats sort as their bits do.
std::uint64_t entry_of(float cost, int number) {
  return std::uint64_t{std::bit_cast<std::uint32_t>(cost)} << 32 | static_cast<std::uint32_t>(number);
}

float cost_of(float step, float wall) {
  return step / ((wall + kFront.cost_offset_hu) * (wall + kFront.cost_offset_hu));
}

}  // namespace

Front::Front(const Scan& scan, const Index3& seed, const StopPlane& stop_plane)
    : scan_(scan), stop_plane_(stop_plane), probe_(scan), numbers_(scan.values.size) {
  for (int axis = 0; axis < kAxes; ++axis) lengths_.at(axis) = norm(scan.place_of(kSteps.at(axis)));
  // A chest takes up to this many, which are too large to be copied as they grow.
  states_.reserve(1 << 20);
  const int first = add_state(seed, 0, true);
  states_[first].cost = 0;
  queue_.push(entry_of(0, first));
}

bool Front::advance(const LumenMask& confirmed) {
  const std::size_t before = visits_.size();
  for (std::size_t i = 0; i < before; ++i) {
    if (unconfirmed_[i] == 0) continue;
    unconfirmed_[i] = confirmed.owner(visits_[i].voxel.as<Index>()) >= 0 ? 0 : unconfirmed_length(visits_[i]);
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
    unconfirmed_.push_back(unconfirmed_length(visits_.back()));
    expand_or_wait(number);
  }
  return visits_.size() > before;
}

int Front::add_state(const Index3& voxel, int likely_axis, bool may_be_wide) {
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

float Front::unconfirmed_length(const Visit& visit) const {
  return visit.parent < 0 ? 0
                          : unconfirmed_[visit.parent] + (visit.is_central ? 0
                                                          : visit.wide     ? visit.step / 2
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
  if (unconfirmed_[from.order] > kFront.max_unconfirmed_mm) return waiting_.push_back(number);
  const Index3 here = from.visit.voxel.as<Index>();
  for (std::uint32_t open = open_neighbours(here); open != 0; open &= open - 1) {
    const int neighbour = std::countr_zero(open);
    const Index3 voxel = here + kSteps[neighbour];
    int next = numbers_.get(voxel) - 1;
    if (next < 0 && (scan_[voxel] > kFront.max_lumen_hu || scan_[voxel] < kPadding ||
                     stop_plane_.covers(scan_.place_of(voxel)))) {
      numbers_.set(voxel, kClosed + 1);
      continue;
    }
    if (next < 0)
      next = add_state(voxel, from.wide_axis, from.visit.parent < 0 || from.wall > kFront.clear_wall_hu);
    State& to = states_[next];
    const float step = lengths_[neighbour % kAxes];
    // Clearance draws a path to the middle of a wide airway. In a narrow one, the middle is the darkest.
    float wall = to.visit.wide ? kFront.wide_wall_hu + kFront.clearance_hu_per_mm * to.clearance
                               : kSolid - scan_[voxel];
    if (from.cost + cost_of(step, wall) >= to.cost) continue;
    if (!to.visit.wide) {
      const float min_wall = std::sqrt(step / (to.cost - from.cost)) - kFront.cost_offset_hu;
      wall = probe_.narrow_wall(voxel, neighbour % kAxes, std::max(min_wall, scan_.min_wall_contrast / 2));
    }
    const float gain = step * (std::min(wall / scan_.min_wall_contrast, kFront.max_wall_ratio) - 1);
    const float gap = std::max(from.gap - gain, 0.0F);
    const float cost = from.cost + cost_of(step, wall);
    if (gap > kFront.max_gap_mm || cost >= to.cost) continue;
    to.visit = {to.visit.voxel, from.order, gain, step, to.clearance >= kFront.central_mm, to.visit.wide};
    to.cost = cost;
    to.gap = gap;
    to.wall = wall;
    queue_.push(entry_of(cost, next));
  }
}

}  // namespace tubula::airway
