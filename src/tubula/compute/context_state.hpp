#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>

#include "tubula/compute/context.hpp"
#include "tubula/compute/cuda/device.hpp"
#include "tubula/compute/parallel.hpp"

namespace tubula {

struct MemoryAccount {
  std::atomic<std::size_t> held{0};
  std::atomic<std::size_t> peak{0};
};

class SpillFiles;

/// See overflow.hpp.
struct Overflow {
  Context computing;
  std::shared_ptr<SpillFiles> files;
};

struct Context::State {
  ContextOptions options;
  std::shared_ptr<ThreadPool> pool;
  std::shared_ptr<CudaDevice> gpu;                                            ///< Null on the CPU.
  std::shared_ptr<MemoryAccount> memory = std::make_shared<MemoryAccount>();  ///< One for each device.
  std::shared_ptr<Overflow> overflow;  ///< Null on a context that a user made.

  /// Set only while working on a tile, where it takes the place of progress reports. It throws to stop.
  std::function<void()> checkpoint;

  /// For tests: tiles are scheduled as if this device were so many, and each gets so many workers. 0 leaves
  /// the choice to the library.
  int pretended_devices = 0;
  int workers_per_device = 0;

  /// A context like `model`, with another state.
  static Context adopt(Context model, State state) {
    model.state_ = std::make_shared<State>(std::move(state));
    return model;
  }
};

}  // namespace tubula
