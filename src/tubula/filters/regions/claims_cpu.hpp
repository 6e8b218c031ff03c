#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "tubula/compute/parallel.hpp"
#include "tubula/filters/regions/claims.hpp"

namespace tubula {

/// Calls `body(step, item)` for each item of `step.front`. A task appends its claims to the next front at
/// once, since threads that share one counter for each claim spend most of their time waiting for it.
template <class Step, class Body>
void for_each_of_front(const Context& context, const Step& step, const Body& body) {
  constexpr Index kItems = 128;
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
