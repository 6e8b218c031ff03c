#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <optional>

#include "python/src/gil.hpp"
#include "tubula/compute/progress.hpp"
#include "tubula/pipeline/device_choice.hpp"

namespace tubula::python {

// Taking the GIL from a busy thread takes 5 ms.
inline constexpr std::chrono::milliseconds kBetweenLooksForSignals{100};

/// A context on which calls from Python run, one at a time.
class Worker {
 public:
  /// As `DeviceChoice::open`. `gpu` is an ordinal, or -1 for the thread's current GPU.
  Worker(DeviceChoice choice, int gpu, Index voxels, double cost);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  const Context& context() const { return context_; }
  std::optional<int> gpu() const;
  /// As DLPack's `stream` takes it.
  std::uintptr_t stream() const;

  /// Sets who is told of progress, or None. Only Python's main thread is sent signals.
  void watch(nanobind::object progress, bool is_main_thread);

  /// Between these two, `run` does not wait for the GPU, so that Python wraps a result while it is computed.
  void begin() { defers_wait_ = true; }
  void finish();

  /// Calls `work(context)` without the GIL, and returns once the GPU has finished too.
  template <class Work>
  auto run(const Work& work) {
    const ReleasedGil released;
    const Turn turn(*this);
    auto result = work(context_);
    if (!defers_wait_) context_.synchronize();
    return result;
  }

  /// An owner of a GPU result for other libraries. Their kernels may still read it when they let go of it,
  /// so its memory is reused only after a wait for all streams, at the start of the next call.
  nanobind::capsule lend(const Image& image) const;

 private:
  class Returns;

  /// Leaves the thread's current GPU as it was, and no kernel reading an input after an error.
  class Turn {
   public:
    explicit Turn(Worker& worker);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

   private:
    const Context& context_;
    RareProgress reports_;
    int exceptions_;
    int earlier_gpu_ = -1;
  };

  Context open(DeviceChoice choice, int gpu, Index voxels, double cost);
  std::chrono::milliseconds between_reports() const;
  void report(std::string_view stage, double fraction);

  nanobind::object progress_ = nanobind::none();
  bool is_main_thread_ = false;
  bool defers_wait_ = false;
  Context context_;
  std::shared_ptr<Returns> returns_;
};

}  // namespace tubula::python
