#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "tubula/compute/cuda.cuh"

namespace tubula {
namespace {

// The driver copies pageable memory on one thread. Large transfers go through two pinned blocks instead: all
// threads fill or drain one while the other is in flight.
constexpr std::size_t kStagingBytes = std::size_t{8} << 20;
constexpr std::size_t kSmallTransfer = std::size_t{4} << 20;

void copy_on_all_threads(const Context& context, char* target, const char* source, std::size_t bytes) {
  parallel_for(context, static_cast<Index>(bytes), Index{1} << 18,
               [&](Index begin, Index end) { std::memcpy(target + begin, source + begin, end - begin); });
}

__global__ void probe_kernel() {}

void require_usable(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  const char* remedy = status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction
                           ? "rebuild for this GPU with `make release`"
                           : "check the NVIDIA driver with nvidia-smi";
  throw Error(ErrorKind::resource, std::string("no usable CUDA device (") + cudaGetErrorString(status) +
                                       "); " + remedy + ", or use --device cpu");
}

class StreamDevice final : public CudaDevice {
 public:
  StreamDevice() {
    int ordinal = 0;
    require_usable(cudaGetDevice(&ordinal));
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
    cudaStreamSynchronize(stream_);
    for (const Staging& block : staging_) {
      if (block.memory != nullptr) cudaFreeHost(block.memory);
      if (block.done != nullptr) cudaEventDestroy(block.done);
    }
    cudaMemPoolDestroy(pool_);
    cudaStreamDestroy(stream_);
  }

  std::string name() const override { return properties_.name; }
  int multiprocessors() const override { return properties_.multiProcessorCount; }
  void* stream() const override { return stream_; }
  void synchronize() override { check_cuda(cudaStreamSynchronize(stream_), "waiting for the GPU"); }

  std::shared_ptr<void> allocate(std::size_t bytes, bool zeroed) override {
    void* memory = nullptr;
    check_cuda(cudaMallocFromPoolAsync(&memory, std::max<std::size_t>(bytes, 1), pool_, stream_),
               "allocating memory");
    std::shared_ptr<void> block(memory, [stream = stream_](void* freed) { cudaFreeAsync(freed, stream); });
    if (zeroed) check_cuda(cudaMemsetAsync(memory, 0, bytes, stream_), "clearing memory");
    return block;
  }

  void upload(const Context& context, void* target, const void* source, std::size_t bytes) override {
    if (bytes <= kSmallTransfer) return copy_directly(target, source, bytes);
    for (std::size_t offset = 0; offset < bytes; offset += kStagingBytes) {
      const std::size_t count = std::min(kStagingBytes, bytes - offset);
      const Staging& block = idle_staging(offset);
      copy_on_all_threads(context, block.memory, static_cast<const char*>(source) + offset, count);
      start_copy(block, static_cast<char*>(target) + offset, block.memory, count);
    }
  }

  void download(const Context& context, void* target, const void* source, std::size_t bytes) override {
    if (bytes <= kSmallTransfer) return copy_directly(target, source, bytes);
    const auto request = [&](std::size_t offset) {
      const Staging& block = idle_staging(offset);
      start_copy(block, block.memory, static_cast<const char*>(source) + offset,
                 std::min(kStagingBytes, bytes - offset));
    };
    request(0);
    for (std::size_t offset = 0; offset < bytes; offset += kStagingBytes) {
      if (offset + kStagingBytes < bytes) request(offset + kStagingBytes);
      copy_on_all_threads(context, static_cast<char*>(target) + offset, idle_staging(offset).memory,
                          std::min(kStagingBytes, bytes - offset));
    }
  }

 private:
  struct Staging {
    char* memory = nullptr;
    cudaEvent_t done = nullptr;
  };

  void copy_directly(void* target, const void* source, std::size_t bytes) {
    check_cuda(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, stream_), "copying");
    synchronize();
  }

  /// The block that serves this offset of a transfer, once its last copy has ended.
  const Staging& idle_staging(std::size_t offset) {
    Staging& block = staging_[offset / kStagingBytes % staging_.size()];
    if (block.memory == nullptr)
      check_cuda(cudaMallocHost(&block.memory, kStagingBytes), "pinning host memory");
    if (block.done == nullptr)
      check_cuda(cudaEventCreateWithFlags(&block.done, cudaEventDisableTiming), "creating an event");
    check_cuda(cudaEventSynchronize(block.done), "waiting for a copy");
    return block;
  }

  void start_copy(const Staging& block, void* target, const void* source, std::size_t bytes) {
    check_cuda(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, stream_), "copying");
    check_cuda(cudaEventRecord(block.done, stream_), "copying");
  }

  cudaDeviceProp properties_{};
  cudaStream_t stream_ = nullptr;
  cudaMemPool_t pool_ = nullptr;
  std::array<Staging, 2> staging_;
};

}  // namespace

bool cuda_device_present() {
  int count = 0;
  const bool present = cudaGetDeviceCount(&count) == cudaSuccess && count > 0;
  cudaGetLastError();
  return present;
}

std::shared_ptr<CudaDevice> open_cuda_device() {
  return std::make_shared<StreamDevice>();
}

}  // namespace tubula
