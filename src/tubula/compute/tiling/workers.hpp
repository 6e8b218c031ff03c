#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "tubula/compute/context_state.hpp"

namespace tubula {

/// What one thread works on tiles with. Workers on one device share its account and its turn.
struct TileWorker {
  std::shared_ptr<CudaDevice> gpu;  ///< With a stream of its own. Null on the CPU.
  std::shared_ptr<MemoryAccount> memory;
  /// Held while loading a tile. That staggers a device's workers, so that one computes while another copies.
  std::shared_ptr<std::mutex> turn = std::make_shared<std::mutex>();
};

/// The worker that stands for the context itself.
TileWorker own_worker(const Context& context);

/// A worker on each other GPU that can be opened.
std::vector<TileWorker> workers_on_other_devices(const Context& context);

/// Another worker on the same device.
TileWorker companion_of(const Context& context, const TileWorker& worker);

/// The bytes that a worker may still allocate. Any answer of `wanted` or more only says that these fit.
std::size_t room_of(const Context& context, const TileWorker& worker, std::size_t wanted);

/// Takes the fraction of a tile that is done, and throws if the work is to stop.
using TileProgress = std::function<void(double)>;
using TileJob = std::function<void(const Context&, const TileWorker&, Index tile, const TileProgress&)>;

/// Runs `job` for the tiles 0..count, each on whichever worker is free, and rethrows the first error once all
/// have stopped. `publish` gets the fraction of all tiles that is done, on the calling thread; it may throw.
void run_on_workers(const Context& context, const std::vector<TileWorker>& workers, Index count,
                    const TileJob& job, const std::function<void(double)>& publish);

}  // namespace tubula
