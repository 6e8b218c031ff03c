#pragma once

#include <functional>
#include <memory>
#include "tubula/compute/context.hpp"

namespace tubula {

struct ThreadPool;

int available_cores();
std::shared_ptr<ThreadPool> make_thread_pool(int threads);

/// Calls `body(begin, end)` on the context's threads, for consecutive pieces of 0..count. Every piece but the
/// last holds `piece_size` items, whatever the thread count, so `begin / piece_size` numbers the pieces.
void parallel_for(const Context& context, Index count, Index piece_size,
                  const std::function<void(Index, Index)>& body);

constexpr Index divide_up(Index count, Index divisor) {
  return (count + divisor - 1) / divisor;
}

/// Bounds the threads of the whole process from now on, also for work that is given no context, such as
/// compressing a file. It is for a program, not for a library's user.
void limit_process_threads(int threads);

}  // namespace tubula
