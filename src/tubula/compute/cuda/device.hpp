#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "tubula/compute/context.hpp"

namespace tubula {

/// Fills or drains `block`, which stands for `count` bytes that lie `offset` into a transfer.
using HostCopy = std::function<void(char* block, std::size_t offset, std::size_t count)>;

/// A GPU with one stream and a memory pool, as code that is compiled without CUDA sees it. Using it makes it
/// the calling thread's current GPU. Releasing it or its memory, on any thread, does not.
class CudaDevice {
 public:
  virtual ~CudaDevice() = default;

  virtual std::string name() const = 0;
  virtual int ordinal() const = 0;
  virtual int multiprocessors() const = 0;
  virtual void* stream() const = 0;
  virtual void synchronize() = 0;

  /// The block must be released before this object is.
  virtual std::shared_ptr<void> allocate(std::size_t bytes, bool zeroed) = 0;
  virtual void upload(const Context& context, void* target, const void* source, std::size_t bytes) = 0;
  virtual void download(const Context& context, void* target, const void* source, std::size_t bytes) = 0;
  /// Transfers whose host side is not one run of bytes.
  virtual void upload_from(const HostCopy& fill, void* target, std::size_t bytes) = 0;
  virtual void download_to(const HostCopy& drain, const void* source, std::size_t bytes) = 0;

  /// How many bytes the pool could hold in all. Any answer of `wanted` or more only says that these fit.
  virtual std::size_t capacity(std::size_t wanted) = 0;
  /// Hands the pool's idle memory back to the driver.
  virtual void trim() = 0;
};

int cuda_device_count();
int current_cuda_device();
/// Its pinned host memory takes a small share of `max_memory`, unless that is 0.
std::shared_ptr<CudaDevice> open_cuda_device(int ordinal, std::size_t max_memory);

// For sharing a process with other GPU code, such as PyTorch. Only a CUDA build defines these.

/// Makes a GPU the calling thread's current one, and returns the one that was, or -1 if it cannot.
int exchange_cuda_device(int ordinal) noexcept;

/// Waits for the work on every stream of a GPU, whoever queued it.
void wait_for_all_streams(int ordinal) noexcept;

}  // namespace tubula
