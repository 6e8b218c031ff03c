#include "tubula/compute/tiling/workers.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <numeric>
#include <thread>
#include <utility>

#include "tubula/core/error.hpp"

namespace tubula {
namespace {

constexpr std::chrono::milliseconds kReportInterval{100};

TileWorker open_worker([[maybe_unused]] const Context& context, [[maybe_unused]] int ordinal) {
  TileWorker worker{.memory = std::make_shared<MemoryAccount>()};
#if TUBULA_HAS_CUDA
  if (context.state()->gpu) worker.gpu = open_cuda_device(ordinal, context.state()->options.max_memory);
#endif
  return worker;
}

/// One pass of all workers over all tiles.
class Sweep {
 public:
  Sweep(const Context& context, const std::vector<TileWorker>& workers, Index count, const TileJob& job,
        const std::function<void(double)>& publish)
      : context_(context),
        workers_(workers),
        count_(count),
        job_(job),
        publish_(publish),
        done_(workers.size()) {}

  void run() {
    publish_(0);
    if (workers_.size() == 1) return work(0);
    std::vector<std::thread> threads;
    keeping_errors([&] {
      for (std::size_t i = 0; i < workers_.size(); ++i)
        threads.emplace_back([this, i] { keeping_errors([&] { work(i); }); });
      watch();
    });
    for (std::thread& thread : threads) thread.join();
    if (error_) std::rethrow_exception(error_);
  }

 private:
  void work(std::size_t number) {
    const TileWorker& worker = workers_[number];
    double finished = 0;
    double fraction = 0;
    const TileProgress progress = [&](double reached) {
      fraction = std::clamp(reached, fraction, 1.0);
      advance(number, finished + fraction);
    };
    Context::State state = *context_.state();
    state.gpu = worker.gpu;
    state.memory = worker.memory;
    state.checkpoint = [&] { progress(fraction); };
    const Context context = Context::State::adopt(context_, std::move(state));
    for (Index tile = next_++; tile < count_; tile = next_++) {
      job_(context, worker, tile, progress);
      fraction = 0;
      advance(number, ++finished);
    }
  }

  void advance(std::size_t number, double tiles) {
    if (workers_.size() == 1) return publish_(tiles / static_cast<double>(count_));
    const std::scoped_lock lock(mutex_);
    if (error_) throw Error(ErrorKind::cancelled, "another tile failed");
    done_[number] = tiles;
    changed_.notify_one();
  }

  void watch() {
    const auto fraction = [&] {
      return std::accumulate(done_.begin(), done_.end(), 0.0) / static_cast<double>(count_);
    };
    for (double published = 0; published < 1;) {
      {
        std::unique_lock lock(mutex_);
        changed_.wait_for(lock, kReportInterval, [&] { return error_ || fraction() > published; });
        if (error_) return;
        published = fraction();
      }
      publish_(published);
    }
  }

  template <class Action>
  void keeping_errors(const Action& action) {
    try {
      action();
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (!error_) error_ = std::current_exception();
      changed_.notify_one();
    }
  }

  const Context& context_;
  const std::vector<TileWorker>& workers_;
  Index count_;
  const TileJob& job_;
  const std::function<void(double)>& publish_;
  std::atomic<Index> next_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<double> done_;  ///< In tiles, for each worker.
  std::exception_ptr error_;
};

}  // namespace

TileWorker own_worker(const Context& context) {
  return {context.state()->gpu, context.state()->memory};
}

std::vector<TileWorker> workers_on_other_devices(const Context& context) {
  const Context::State& state = *context.state();
  const int own = state.gpu ? state.gpu->ordinal() : 0;
  std::vector<TileWorker> workers;
  for (int device = 1; device < state.pretended_devices; ++device)
    workers.push_back(open_worker(context, own));
#if TUBULA_HAS_CUDA
  const int visible = state.gpu && state.pretended_devices == 0 ? cuda_device_count() : 0;
  for (int ordinal = 0; ordinal < visible; ++ordinal) {
    try {
      if (ordinal != own) workers.push_back(open_worker(context, ordinal));
    } catch (const Error&) {
      // It is full, reserved by another process, or of a kind that this build has no code for.
      continue;
    }
  }
#endif
  return workers;
}

TileWorker companion_of(const Context& context, const TileWorker& worker) {
  return {open_worker(context, worker.gpu ? worker.gpu->ordinal() : 0).gpu, worker.memory, worker.turn};
}

std::size_t room_of(const Context& context, const TileWorker& worker, std::size_t wanted) {
  const std::size_t held = worker.memory->held;
  const std::size_t budget = context.state()->options.max_memory;
  std::size_t limit = budget == 0 ? SIZE_MAX : budget;
  if (worker.gpu) limit = std::min(limit, worker.gpu->capacity(std::min(held + wanted, limit)));
  return limit - std::min(held, limit);
}

void run_on_workers(const Context& context, const std::vector<TileWorker>& workers, Index count,
                    const TileJob& job, const std::function<void(double)>& publish) {
  Sweep(context, workers, count, job, publish).run();
}

}  // namespace tubula
