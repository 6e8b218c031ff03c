#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

#include "tubula/compute/context.hpp"
#include "tubula/compute/cuda_device.hpp"
#include "tubula/compute/parallel.hpp"

namespace tubula {

struct MemoryAccount {
  std::atomic<std::size_t> held{0};
  std::atomic<std::size_t> peak{0};
};

struct Context::State {
  ContextOptions options;
  std::shared_ptr<ThreadPool> pool;
  std::shared_ptr<CudaDevice> gpu;  ///< Null on the CPU.
  MemoryAccount memory;
};

}  // namespace tubula
