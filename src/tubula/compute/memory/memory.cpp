#include "tubula/compute/memory.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "tubula/compute/context_state.hpp"
#include "tubula/compute/memory/block_reuse.hpp"
#include "tubula/compute/memory/spill_files.hpp"
#include "tubula/compute/overflow.hpp"
#include "tubula/core/host_memory.hpp"
#include "tubula/core/message.hpp"

namespace tubula {
namespace {

std::shared_ptr<void> host_block(const Context& context, std::size_t bytes, Fill fill) {
  // Blocks that wait for reuse would not count against a budget.
  if (computing_context(context).state()->options.max_memory != 0) return allocate_host_zeros(bytes);
  const HostBlock block = allocate_reusable(bytes);
  if (fill == Fill::zeros && !block.is_zeroed) {
    parallel_for(context, static_cast<Index>(bytes), kHugePage, [&](Index begin, Index end) {
      std::memset(static_cast<char*>(block.memory.get()) + begin, 0, end - begin);
    });
  }
  return block.memory;
}

/// A block of memory together with its entry in the context's account.
class Lease {
 public:
  Lease(std::shared_ptr<Context::State> state, std::size_t bytes) : state_(std::move(state)), bytes_(bytes) {
    MemoryAccount& account = *state_->memory;
    const std::size_t held = account.held += bytes;
    const std::size_t budget = state_->options.max_memory;
    if (budget != 0 && held > budget) {
      account.held -= bytes;
      constexpr double kMiB = 1 << 20;
      throw resource_error(
          "this needs at least {:.1f} MiB of working memory and <max_memory> allows {:.1f} MiB; raise it, or "
          "crop the image",
          static_cast<double>(held) / kMiB, static_cast<double>(budget) / kMiB);
    }
    std::size_t peak = account.peak;
    while (held > peak && !account.peak.compare_exchange_weak(peak, held)) {
    }
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() { state_->memory->held -= bytes_; }

  void* acquire(const Context& context, Fill fill) {
    block_ =
        state_->gpu ? state_->gpu->allocate(bytes_, fill == Fill::zeros) : host_block(context, bytes_, fill);
    return block_.get();
  }

 private:
  std::shared_ptr<Context::State> state_;
  std::size_t bytes_;
  std::shared_ptr<void> block_;
};

bool spills(const Context::State& state, std::size_t bytes) {
  constexpr std::size_t kSmallestFile = std::size_t{256} << 10;
  if (!state.overflow || bytes < kSmallestFile) return false;
  // Without a budget, half of what is free is left for the result and for other programs.
  return state.overflow->computing.state()->options.max_memory != 0 || !host_has_room(2 * bytes);
}

/// The number that follows the word `key` in a file, or without a key the one that opens it.
std::optional<std::size_t> number_in(const char* path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string word; word != key && file >> word;) {
  }
  std::size_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

}  // namespace

std::shared_ptr<void> allocate(const Context& context, std::size_t bytes, Fill fill) {
  if (spills(*context.state(), bytes)) return context.state()->overflow->files->allocate(bytes);
  const auto lease = std::make_shared<Lease>(context.state(), bytes);
  return {lease, lease->acquire(context, fill)};
}

Image allocate_image(const Context& context, const Geometry& geometry, PixelType type, int channels,
                     Fill fill) {
  const Image layout(geometry, type, channels, context.device(), nullptr);
  return {geometry, type, channels, context.device(), allocate(context, layout.byte_count(), fill)};
}

void copy_to_device(const Context& context, void* target, const void* source, std::size_t bytes) {
  if (bytes == 0) return;
  if (const auto& gpu = context.state()->gpu) {
    gpu->upload(context, target, source, bytes);
  } else {
    std::memcpy(target, source, bytes);
  }
}

void copy_to_host(const Context& context, void* target, const void* source, std::size_t bytes) {
  if (bytes == 0) return;
  if (const auto& gpu = context.state()->gpu) {
    gpu->download(context, target, source, bytes);
  } else {
    std::memcpy(target, source, bytes);
  }
}

std::size_t free_host_memory() {
  const std::optional<std::size_t> kibibytes = number_in("/proc/meminfo", "MemAvailable:");
  const std::size_t on_machine = kibibytes ? *kibibytes << 10 : SIZE_MAX;
  const std::optional<std::size_t> limit = number_in("/sys/fs/cgroup/memory.max");
  if (!limit) return on_machine;
  // A container's cached files count towards its limit too, but they give way.
  const std::size_t used = number_in("/sys/fs/cgroup/memory.stat", "anon").value_or(0);
  return std::min(on_machine, *limit - std::min(used, *limit));
}

bool host_has_room(std::size_t bytes) {
  // Asking takes longer than a small stage does.
  constexpr std::size_t kAlwaysFree = std::size_t{64} << 20;
  return bytes <= kAlwaysFree || bytes <= free_host_memory();
}

}  // namespace tubula
