#include "tubula/compute/parallel.hpp"

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <optional>

#include "tubula/compute/context_state.hpp"

namespace tubula {

struct ThreadPool {
  tbb::task_arena arena;
};

int available_cores() {
  return tbb::this_task_arena::max_concurrency();
}

std::shared_ptr<ThreadPool> make_thread_pool(int threads) {
  auto pool = std::make_shared<ThreadPool>();
  // oneTBB prints a warning when asked for more workers than there are cores.
  pool->arena.initialize(std::min(threads, available_cores()));
  return pool;
}

void parallel_for(const Context& context, Index count, Index piece_size,
                  const std::function<void(Index, Index)>& body) {
  if (count <= piece_size) {
    if (count > 0) body(0, count);
    return;
  }
  context.state()->pool->arena.execute([&] {
    tbb::parallel_for(Index{0}, divide_up(count, piece_size), [&](Index piece) {
      body(piece * piece_size, std::min(count, (piece + 1) * piece_size));
    });
  });
}

void limit_process_threads(int threads) {
  // Never destroyed: lifting the limit at exit would start threads.
  static auto* const limit = new std::optional<tbb::global_control>;
  limit->emplace(tbb::global_control::max_allowed_parallelism, std::clamp(threads, 1, available_cores()));
}

}  // namespace tubula
