#include "tubula/compute/parallel.hpp"

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <optional>

#include <tbb/parallel_sort.h>
#include <exception>
#include "tubula/compute/context_state.hpp"
#include "tubula/compute/tasks.hpp"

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

void run_together(const Context& context, const std::vector<std::function<void()>>& jobs) {
  context.state()->pool->arena.execute([&] { run_together(jobs); });
}

void run_together(const std::vector<std::function<void()>>& jobs) {
  // An exception that reached oneTBB would cut the loops inside the other jobs short, unknown to those.
  std::vector<std::exception_ptr> failures(jobs.size());
  tbb::parallel_for(std::size_t{0}, jobs.size(), [&](std::size_t job) {
    try {
      jobs[job]();
    } catch (...) {
      failures[job] = std::current_exception();
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

std::string text_in_parallel(Index count, Index items_per_task,
                             const std::function<void(std::string&, Index)>& append) {
  std::vector<std::string> parts(divide_up(count, items_per_task));
  tbb::parallel_for(Index{0}, std::ssize(parts), [&](Index task) {
    std::string part;
    for (Index item = task * items_per_task; item < std::min(count, (task + 1) * items_per_task); ++item)
      append(part, item);
    parts[task] = std::move(part);
  });
  std::string text;
  text.reserve(std::transform_reduce(parts.begin(), parts.end(), std::size_t{0}, std::plus(),
                                     [](const std::string& part) { return part.size(); }));
  for (const std::string& part : parts) text += part;
  return text;
}

void sort_in_parallel(const Context& context, std::vector<std::pair<float, Index>>& keyed) {
  context.state()->pool->arena.execute([&] { tbb::parallel_sort(keyed); });
}

void limit_process_threads(int threads) {
  // Never destroyed: lifting the limit at exit would start threads.
  static auto* const limit = new std::optional<tbb::global_control>;
  limit->emplace(tbb::global_control::max_allowed_parallelism, std::clamp(threads, 1, available_cores()));
}

}  // namespace tubula
