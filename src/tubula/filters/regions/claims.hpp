#pragma once

// Many fronts that advance through one grid, a voxel a step. A voxel belongs to the front that reached it
// first, and among those to the lowest owner, so the order of the threads changes nothing.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <functional>

#include "tubula/compute/memory.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/filters/binary/bits.hpp"

namespace tubula {

struct Front {
  static constexpr int kOwnerBits = 23;
  static constexpr std::uint32_t kMostOwners = 1U << kOwnerBits;
  static constexpr std::uint32_t kMostSteps = 500;

  std::uint32_t step;
  const Index* voxels;  ///< Those that the last step claimed. Step 0 has none, and counts its own starts.
  Index size;
  std::uint32_t*
      claims;  ///< Per voxel, the complement of its step and owner. So 0 is none, and the most wins.
  Index* next;
  std::uint32_t* next_size;

  TUBULA_PORTABLE void claim(Index offset, std::uint32_t owner) const {
    const std::uint32_t key = ~(step << kOwnerBits | owner % kMostOwners);
    if (load_relaxed(claims[offset]) < key && atomic_max(claims[offset], key) == 0)
      next[atomic_increment(*next_size)] = offset;
  }
  /// Whether an earlier step claimed it, so that its owner is final.
  TUBULA_PORTABLE bool is_settled(Index offset) const {
    return ~load_relaxed(claims[offset]) >> kOwnerBits < step;
  }
  TUBULA_PORTABLE std::uint32_t owner_of(Index offset) const {
    return ~load_relaxed(claims[offset]) % kMostOwners;
  }
};

/// Calls `take_step` until it claims nothing, and `most_steps` times at most. Each item of a front may claim
/// `neighbours` voxels. Returns the claims.
Buffer<std::uint32_t> advance_fronts(const Context& context, Index voxel_count, Index start_count,
                                     Index neighbours, std::uint32_t most_steps,
                                     const std::function<void(const Front&)>& take_step);

/// Calls `body(step, item)` for each item of `step.front`. A task appends its claims to the next front at
/// once, since threads that share one counter for each claim spend most of their time waiting for it.
template <class Step, class Body>
void for_each_of_front(const Context& context, const Step& step, const Body& body) {
  constexpr Index kItems = 48;
  using Claimed = std::array<Index, 26 * kItems>;  // an item claims its neighbours at most
  parallel_for(context, step.front.size, kItems, [&](Index begin, Index end) {
    Claimed claimed;
    std::uint32_t count = 0;
    Step local = step;
    local.front.next = claimed.data();
    local.front.next_size = &count;
    for (Index item = begin; item < end; ++item) body(local, item);
    const std::uint32_t first = std::atomic_ref(*step.front.next_size).fetch_add(count);
    std::copy_n(claimed.begin(), count, step.front.next + first);
  });
}

}  // namespace tubula
