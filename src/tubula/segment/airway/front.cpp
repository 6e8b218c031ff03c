#include "tubula/segment/airway/front.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include <limits>
#include <numeric>
#include "tubula/compute/tasks.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/loops_cpu.hpp"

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
  float min_gain_steps =
      0.25F;  ///< A path that is cheaper by less of its last step does not repay the correction.
} kFront;

constexpr int kStatesAtOnce = 8;
constexpr Index kCubeSide = 4;
constexpr Grid<const int> kCube{nullptr, {kCubeSide, kCubeSide, kCubeSide}};
/// In place of a number, where there is no lumen.
constexpr int kSolidVoxel = std::numeric_limits<int>::min();

int bit_of(const Index3& voxel) {
  return static_cast<int>(
      kCube.offset(voxel.x & (kCubeSide - 1), voxel.y & (kCubeSide - 1), voxel.z & (kCubeSide - 1)));
}

float unconfirmed_step(const Visit& visit) {
  return visit.is_central ? 0 : visit.wide ? visit.step / 2 : visit.step;
}

float cost_of(float step, float wall) {
  return step / ((wall + kFront.cost_offset_hu) * (wall + kFront.cost_offset_hu));
}

}  // namespace

Front::Front(const Context& context, const Scan& scan, const Index3& seed, const StopPlane& stop_plane)
    : context_(context),
      scan_(scan),
      stop_plane_(stop_plane),
      probe_(scan),
      numbers_(scan.values.size),
      cubes_{nullptr, scan.values.size / kCubeSide + Index3{1, 1, 1}} {
  for (int axis = 0; axis < kAxes; ++axis) lengths_.at(axis) = norm(scan.place_of(kSteps.at(axis)));
  woken_voxels_.resize(cubes_.count());
  cubes_.data = woken_voxels_.data();
  // A chest takes up to this many, which are too large to be copied as they grow.
  states_.resize(1 << 20);
  visits_.reserve(states_.size());
  SpareStates spare;
  State& first = states_[add_state(seed, spare)];
  probe_width(first, 0);
  first.cost = 0;
}

bool Front::advance(const LumenMask& confirmed) {
  Cubes woken;
  if (visits_.empty()) wake(states_[0].visit.voxel.as<Index>(), woken);
  std::vector<char> is_confirmed(visits_.size());
  CpuLoops{context_}.for_each("", std::ssize(visits_), [&](Index i) {
    is_confirmed[i] = confirmed.owner(visits_[i].voxel.as<Index>()) >= 0 ? 1 : 0;
  });
  std::vector<float> unconfirmed(visits_.size());
  for (std::size_t i = 1; i < visits_.size(); ++i) {
    if (is_confirmed[i] == 0) unconfirmed[i] = unconfirmed[visits_[i].parent] + unconfirmed_step(visits_[i]);
  }
  for (const int number : waiting_) {
    State& state = states_[number];
    state.unconfirmed = unconfirmed[state.order];
    if (state.unconfirmed <= kFront.max_unconfirmed_mm) wake(state.visit.voxel.as<Index>(), woken);
  }
  search(woken);
  record_visits();
  return visits_.size() > unconfirmed.size();
}

void Front::wake(const Index3& voxel, Cubes& woken) {
  const Index cube = cubes_.offset(voxel.x / kCubeSide, voxel.y / kCubeSide, voxel.z / kCubeSide);
  if (std::atomic_ref(cubes_.data[cube])
          .fetch_or(std::uint64_t{1} << bit_of(voxel), std::memory_order_relaxed) == 0)
    woken.push_back(cube);
}

/// The cubes take turns by eight colours, in which no two touch.
void Front::search(const Cubes& woken) {
  std::array<Cubes, 8> of_colour;
  const auto deal = [&](const Cubes& cubes) {
    for (const Index cube : cubes) {
      const Index3 at = cubes_.voxel(cube);
      of_colour[at.x % 2 + at.y % 2 * 2 + at.z % 2 * 4].push_back(cube);
      numbers_.make_room(at * kCubeSide - Index3{1, 1, 1}, at * kCubeSide + kCube.size);
    }
  };
  deal(woken);
  while (!std::ranges::all_of(of_colour, &Cubes::empty)) {
    for (Cubes& waiting : of_colour) {
      const Cubes cubes = std::exchange(waiting, {});
      constexpr std::size_t kReach = (kCubeSide + 2) * (kCubeSide + 2) * (kCubeSide + 2);
      states_.resize(std::max(states_.size(), state_count_ + (kReach + kStatesAtOnce) * cubes.size()));
      std::vector<Cubes> next(cubes.size());
      parallel_for(context_, std::ssize(cubes), 1, [&](Index i, Index) { search_cube(cubes[i], next[i]); });
      std::ranges::for_each(next, deal);
    }
  }
}

void Front::search_cube(Index cube, Cubes& woken) {
  const Index3 corner = cubes_.voxel(cube) * kCubeSide;
  const VoxelBox own{corner, corner + kCube.size};
  std::array<int, kCube.count()> numbers{};
  std::array<float, kCube.count()> costs{};
  SpareStates spare;
  std::uint64_t queued = std::exchange(cubes_.data[cube], 0);
  for (std::uint64_t bits = queued; bits != 0; bits &= bits - 1) {
    const int bit = std::countr_zero(bits);
    numbers[bit] = std::abs(numbers_.get(corner + kCube.voxel(bit))) - 1;
    costs[bit] = states_[numbers[bit]].cost;
  }
  while (queued != 0) {
    int cheapest = std::countr_zero(queued);
    for (std::uint64_t bits = queued; bits != 0; bits &= bits - 1)
      cheapest = costs[std::countr_zero(bits)] < costs[cheapest] ? std::countr_zero(bits) : cheapest;
    queued &= ~(std::uint64_t{1} << cheapest);
    const int from = numbers[cheapest];
    states_[from].waits = states_[from].unconfirmed > kFront.max_unconfirmed_mm;
    if (states_[from].waits) continue;

    const Index3 here = corner + kCube.voxel(cheapest);
    for (std::uint32_t open = open_neighbours(here); open != 0; open &= open - 1) {
      const int neighbour = std::countr_zero(open);
      const Index3 voxel = here + kSteps[neighbour];
      int next = numbers_.get(voxel) - 1;
      if (next < 0 && (scan_[voxel] > kFront.max_lumen_hu || scan_[voxel] < kPadding ||
                       stop_plane_.covers(scan_.place_of(voxel)))) {
        numbers_.set(voxel, kSolidVoxel);
        continue;
      }
      if (next < 0) next = add_state(voxel, spare);
      if (!improve(from, neighbour % kAxes, states_[next])) continue;
      if (!own.contains(voxel)) {
        wake(voxel, woken);
        continue;
      }
      queued |= std::uint64_t{1} << bit_of(voxel);
      numbers[bit_of(voxel)] = next;
      costs[bit_of(voxel)] = states_[next].cost;
    }
  }
}

/// Makes the paths so far final. Each costs more than its parent's, and so comes after it.
void Front::record_visits() {
  std::vector<int> numbers(state_count_);
  std::iota(numbers.begin(), numbers.end(), 0);
  numbers = filtered(context_, numbers, [&](int number) {
    return states_[number].order < 0 && states_[number].cost < INFINITY;
  });
  const CpuLoops loops{context_, 2048};
  std::vector<std::pair<float, Index>> reached(numbers.size());
  loops.for_each("", std::ssize(numbers), [&](Index i) {
    const State& state = states_[numbers[i]];
    reached[i] = {state.cost,
                  scan_.values.offset(state.visit.voxel.x, state.visit.voxel.y, state.visit.voxel.z)};
  });
  sort_in_parallel(context_, reached);
  const Index known = std::ssize(visits_);
  visits_.resize(known + reached.size());
  loops.for_each("", std::ssize(numbers), [&](Index i) {
    const Index3 voxel = scan_.values.voxel(reached[i].second);
    numbers[i] = numbers_.get(voxel) - 1;
    numbers_.set(voxel, -numbers[i] - 1);
    states_[numbers[i]].order = static_cast<int>(known + i);
  });
  loops.for_each("", std::ssize(numbers), [&](Index i) {
    Visit& visit = visits_[known + i] = states_[numbers[i]].visit;
    if (visit.parent >= 0) visit.parent = states_[visit.parent].order;
  });
  waiting_.insert(waiting_.end(), numbers.begin(), numbers.end());
  waiting_ = filtered(context_, waiting_, [&](int number) { return states_[number].waits; });
}

int Front::add_state(const Index3& voxel, SpareStates& spare) {
  if (spare.next == spare.end) {
    spare.next = state_count_.fetch_add(kStatesAtOnce, std::memory_order_relaxed);
    spare.end = spare.next + kStatesAtOnce;
    std::fill_n(&states_[spare.next], kStatesAtOnce, State{});
  }
  const int number = spare.next++;
  states_[number].visit.voxel = voxel.as<std::int32_t>();
  numbers_.set(voxel, number + 1);
  return number;
}

void Front::probe_width(State& state, int likely_axis) const {
  const Index3 voxel = state.visit.voxel.as<Index>();
  state.is_probed = true;
  for (int k = 0; k < kAxes && scan_[voxel] < kAir && !state.visit.wide; ++k) {
    state.wide_axis = static_cast<std::int8_t>((likely_axis + k) % kAxes);
    const std::optional<float> clearance = probe_.wide_wall(voxel, state.wide_axis);
    state.visit.wide = clearance.has_value();
    state.clearance = clearance.value_or(0);
  }
}

std::uint32_t Front::open_neighbours(const Index3& voxel) const {
  std::uint32_t open = 0;
  if (scan_.is_inner(voxel)) {
    const auto numbers = numbers_.around(voxel);
    for (int axis = 0; axis < kAxes; ++axis) {
      open |= static_cast<std::uint32_t>(numbers[kAxes + 1 + axis] >= 0) << axis;
      open |= static_cast<std::uint32_t>(numbers[kAxes - 1 - axis] >= 0) << (axis + kAxes);
    }

    return open;
  }
  for (int k = 0; k < 2 * kAxes; ++k) {
    if (scan_.contains(voxel + kSteps[k]) && numbers_.get(voxel + kSteps[k]) >= 0) open |= 1U << k;
  }
  return open;
}

bool Front::improve(int from_number, int axis, State& to) const {
  const State& from = states_[from_number];
  if (from.cost >= to.cost) return false;

  const float most = (to.cost - from.cost) / (1 + kFront.min_gain_steps);
  if (!to.is_probed && (from.visit.parent < 0 || from.wall > kFront.clear_wall_hu))
    probe_width(to, from.wide_axis);
  const Index3 voxel = to.visit.voxel.as<Index>();
  const float step = lengths_[axis];
  // Clearance draws a path to the middle of a wide airway. In a narrow one, the middle is the darkest.
  float wall =
      to.visit.wide ? kFront.wide_wall_hu + kFront.clearance_hu_per_mm * to.clearance : kSolid - scan_[voxel];
  if (cost_of(step, wall) >= most) return false;
  if (!to.visit.wide && to.visit.parent == from_number) {
    wall = to.wall;
  } else if (!to.visit.wide) {
    const float min_wall = std::sqrt(step / most) - kFront.cost_offset_hu;
    wall = probe_.narrow_wall(voxel, axis, std::max(min_wall, scan_.min_wall_contrast / 2));
  }
  const float gain = step * (std::min(wall / scan_.min_wall_contrast, kFront.max_wall_ratio) - 1);
  const float gap = std::max(from.gap - gain, 0.0F);
  const float cost = from.cost + cost_of(step, wall);
  if (gap > kFront.max_gap_mm || cost_of(step, wall) >= most || cost == from.cost) return false;
  to.visit = {to.visit.voxel, from_number, gain, step, to.clearance >= kFront.central_mm, to.visit.wide};
  to.cost = cost;
  to.gap = gap;
  to.wall = wall;
  to.unconfirmed = from.unconfirmed + unconfirmed_step(to.visit);
  return true;
}

}  // namespace tubula::airway
