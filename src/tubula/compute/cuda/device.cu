#include "tubula/compute/cuda/device.hpp"

#include <cuda_runtime.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "tubula/compute/cuda/launch.cuh"
#include "tubula/core/host_memory.hpp"
#include "tubula/core/option_names.hpp"

namespace tubula {
namespace {

// The driver copies pageable memory on one thread. Large transfers go through two pinned blocks instead: all
// threads fill or drain one while the other is in flight.
constexpr std::size_t kStagingBytes = std::size_t{8} << 20;
constexpr std::size_t kSmallTransfer = std::size_t{512} << 10;
// The driver takes its own copy of so little pageable memory at once, so nothing need wait for the GPU.
constexpr std::size_t kInlineTransfer = std::size_t{64} << 10;
// Two blocks for each of two workers on each of eight GPUs stay within the budget.
constexpr std::size_t kStagingBlocksInBudget = 32;
constexpr std::size_t kPage = 4096;
// Left free for kernels that are yet to be loaded, and for the pools' rounding.
constexpr std::size_t kDriverBytes = std::size_t{192} << 20;

void copy_on_all_threads(const Context& context, char* target, const char* source, std::size_t bytes) {
  parallel_for(context, static_cast<Index>(bytes), Index{1} << 17,
               [&](Index begin, Index end) { std::memcpy(target + begin, source + begin, end - begin); });
}

__global__ void probe_kernel() {}

void require_usable(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  const char* remedy = status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction
                           ? "rebuild for this GPU with `make release`"
                           : "check the NVIDIA driver with nvidia-smi";
  throw Error(ErrorKind::resource,
              spell_options(std::string("no usable CUDA device (") + cudaGetErrorString(status) + "); " +
                            remedy + ", or use <device=cpu>"));
}

/// Makes a GPU current while it lives. Destructors use it, so it reports no error.
class DeviceScope {
 public:
  explicit DeviceScope(int ordinal) {
    switched_ = cudaGetDevice(&before_) == cudaSuccess && before_ != ordinal;
    if (switched_) cudaSetDevice(ordinal);
  }
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope() {
    if (switched_) cudaSetDevice(before_);
  }

 private:
  int before_ = 0;
  bool switched_ = false;
};

class StreamDevice final : public CudaDevice {
 public:
  StreamDevice(int ordinal, std::size_t max_memory) : ordinal_(ordinal) {
    if (max_memory != 0)
      staging_bytes_ = std::clamp(max_memory / kStagingBlocksInBudget / kPage * kPage, kPage, kStagingBytes);
    require_usable(cudaSetDevice(ordinal));
    cudaFuncAttributes attributes{};
    require_usable(cudaFuncGetAttributes(&attributes, probe_kernel));
    require_usable(cudaGetDeviceProperties(&properties_, ordinal));
    check_cuda(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "creating a stream");

    cudaMemPoolProps pool_properties{};
    pool_properties.allocType = cudaMemAllocationTypePinned;
    pool_properties.location = {cudaMemLocationTypeDevice, ordinal};
    check_cuda(cudaMemPoolCreate(&pool_, &pool_properties), "creating a memory pool");
    // Freed blocks stay in the pool, so that later stages and images allocate without the driver.
    std::uint64_t keep = UINT64_MAX;
    check_cuda(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &keep),
               "setting up the memory pool");
  }

  ~StreamDevice() override {
    const DeviceScope scope(ordinal_);
    cudaStreamSynchronize(stream_);
    for (const Staging& block : staging_) {
      if (block.memory != nullptr) cudaFreeHost(block.memory);
      if (block.done != nullptr) cudaEventDestroy(block.done);
    }
    cudaMemPoolDestroy(pool_);
    cudaStreamDestroy(stream_);
  }

  std::string name() const override { return properties_.name; }
  int ordinal() const override { return ordinal_; }
  int multiprocessors() const override { return properties_.multiProcessorCount; }
  void* stream() const override {
    select();
    return stream_;
  }
  void synchronize() override {
    select();
    check_cuda(cudaStreamSynchronize(stream_), "waiting for the GPU");
  }

  std::shared_ptr<void> allocate(std::size_t bytes, bool zeroed) override {
    select();
    void* memory = nullptr;
    check_cuda(cudaMallocFromPoolAsync(&memory, std::max<std::size_t>(bytes, 1), pool_, stream_),
               "allocating memory");
    std::shared_ptr<void> block(memory, [stream = stream_, ordinal = ordinal_](void* freed) {
      const DeviceScope scope(ordinal);
      cudaFreeAsync(freed, stream);
    });
    if (zeroed) check_cuda(cudaMemsetAsync(memory, 0, bytes, stream_), "clearing memory");
    return block;
  }

  void upload(const Context& context, void* target, const void* source, std::size_t bytes) override {
    if (bytes <= kInlineTransfer && is_pageable(source)) {
      check_cuda(cudaMemcpyAsync(target, source, bytes, cudaMemcpyHostToDevice, stream_), "copying");
      return;
    }
    if (bytes <= kSmallTransfer || !is_pageable(source)) return copy_directly(target, source, bytes);
    const auto fill = [&](char* block, std::size_t offset, std::size_t count) {
      copy_on_all_threads(context, block, static_cast<const char*>(source) + offset, count);
    };
    upload_from(fill, target, bytes);
  }

  void download(const Context& context, void* target, const void* source, std::size_t bytes) override {
    if (bytes <= kSmallTransfer) return copy_directly(target, source, bytes);
    // The target is mostly fresh memory, and a staging block spans too few huge pages for all threads to
    // fault in.
    parallel_for(context, static_cast<Index>(bytes), kHugePage, [&](Index begin, Index end) {
      for (Index page = begin; page < end; page += kPage) static_cast<char*>(target)[page] = 0;
    });
    const auto drain = [&](const char* block, std::size_t offset, std::size_t count) {
      copy_on_all_threads(context, static_cast<char*>(target) + offset, block, count);
    };
    download_to(drain, source, bytes);
  }

  void upload_from(const HostCopy& fill, void* target, std::size_t bytes) override {
    select();
    for (std::size_t offset = 0; offset < bytes; offset += staging_bytes_) {
      const std::size_t count = std::min(staging_bytes_, bytes - offset);
      const Staging& block = idle_staging(offset);
      fill(block.memory, offset, count);
      start_copy(block, static_cast<char*>(target) + offset, block.memory, count);
    }
  }

  void download_to(const HostCopy& drain, const void* source, std::size_t bytes) override {
    select();
    const auto request = [&](std::size_t offset) {
      const Staging& block = idle_staging(offset);
      start_copy(block, block.memory, static_cast<const char*>(source) + offset,
                 std::min(staging_bytes_, bytes - offset));
    };
    request(0);
    for (std::size_t offset = 0; offset < bytes; offset += staging_bytes_) {
      if (offset + staging_bytes_ < bytes) request(offset + staging_bytes_);
      drain(idle_staging(offset).memory, offset, std::min(staging_bytes_, bytes - offset));
    }
  }

  std::size_t capacity(std::size_t wanted) override {
    // Asking the driver is slow next to a small stage, and the pool keeps what it was once given.
    if (wanted <= granted_) return granted_;
    select();
    std::size_t unused = 0;
    std::size_t total = 0;
    std::uint64_t pooled = 0;
    check_cuda(cudaMemGetInfo(&unused, &total), "asking for free memory");
    check_cuda(cudaMemPoolGetAttribute(pool_, cudaMemPoolAttrReservedMemCurrent, &pooled),
               "asking for free memory");
    const std::size_t usable = pooled + unused - std::min(unused, kDriverBytes + unused / 32);
    if (wanted <= usable) granted_ = wanted;
    return usable;
  }

  void trim() override {
    synchronize();
    check_cuda(cudaMemPoolTrimTo(pool_, 0), "releasing memory");
    granted_ = 0;
  }

 private:
  struct Staging {
    char* memory = nullptr;
    cudaEvent_t done = nullptr;
  };

  void select() const {
    if (current_cuda_device() != ordinal_) check_cuda(cudaSetDevice(ordinal_), "choosing the GPU");
  }

  bool is_pageable(const void* memory) const {
    select();
    cudaPointerAttributes attributes{};
    check_cuda(cudaPointerGetAttributes(&attributes, memory), "copying");
    return attributes.type == cudaMemoryTypeUnregistered;
  }

  void copy_directly(void* target, const void* source, std::size_t bytes) {
    select();
    check_cuda(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, stream_), "copying");
    synchronize();
  }

  /// The block that serves this offset of a transfer, once its last copy has ended.
  const Staging& idle_staging(std::size_t offset) {
    Staging& block = staging_[offset / staging_bytes_ % staging_.size()];
    if (block.memory == nullptr)
      check_cuda(cudaMallocHost(&block.memory, staging_bytes_), "pinning host memory");
    if (block.done == nullptr)
      check_cuda(cudaEventCreateWithFlags(&block.done, cudaEventDisableTiming), "creating an event");
    check_cuda(cudaEventSynchronize(block.done), "waiting for a copy");
    return block;
  }

  void start_copy(const Staging& block, void* target, const void* source, std::size_t bytes) {
    check_cuda(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, stream_), "copying");
    check_cuda(cudaEventRecord(block.done, stream_), "copying");
  }

  int ordinal_;
  std::size_t staging_bytes_ = kStagingBytes;
  std::size_t granted_ = 0;
  cudaDeviceProp properties_{};
  cudaStream_t stream_ = nullptr;
  cudaMemPool_t pool_ = nullptr;
  std::array<Staging, 2> staging_;
};

}  // namespace

void check_cuda(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  if (status == cudaErrorMemoryAllocation) {
    throw Error(ErrorKind::resource, spell_options(std::string("the GPU ran out of memory (") + action +
                                                   "); use <device=cpu>, or crop the image with <roi>"));
  }
  throw Error(ErrorKind::internal,
              std::string("CUDA failed (") + action + "): " + cudaGetErrorString(status));
}

int cuda_device_count() {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) count = 0;
  cudaGetLastError();
  return count;
}

int current_cuda_device() {
  int ordinal = 0;
  require_usable(cudaGetDevice(&ordinal));
  return ordinal;
}

std::shared_ptr<CudaDevice> open_cuda_device(int ordinal, std::size_t max_memory) {
  return std::make_shared<StreamDevice>(ordinal, max_memory);
}

int exchange_cuda_device(int ordinal) noexcept {
  int before = -1;
  if (cudaGetDevice(&before) == cudaSuccess && (before == ordinal || cudaSetDevice(ordinal) == cudaSuccess))
    return before;
  cudaGetLastError();
  return -1;
}

void wait_for_all_streams(int ordinal) noexcept {
  const int before = exchange_cuda_device(ordinal);
  if (before < 0) return;
  cudaDeviceSynchronize();
  exchange_cuda_device(before);
}

}  // namespace tubula
