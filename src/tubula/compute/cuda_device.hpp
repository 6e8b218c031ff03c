#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "tubula/compute/context.hpp"

namespace tubula {

/// A GPU with one stream and a memory pool, as code that is compiled without CUDA sees it.
class CudaDevice {
 public:
  virtual ~CudaDevice() = default;

  virtual std::string name() const = 0;
  virtual int multiprocessors() const = 0;
  virtual void* stream() const = 0;
  virtual void synchronize() = 0;

  /// The block must be released before this object is.
  virtual std::shared_ptr<void> allocate(std::size_t bytes, bool zeroed) = 0;
  virtual void upload(const Context& context, void* target, const void* source, std::size_t bytes) = 0;
  virtual void download(const Context& context, void* target, const void* source, std::size_t bytes) = 0;
};

bool cuda_device_present();
std::shared_ptr<CudaDevice> open_cuda_device();

}  // namespace tubula
