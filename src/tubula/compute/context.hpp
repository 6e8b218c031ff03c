#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "tubula/core/image.hpp"

namespace tubula {

struct ContextOptions {
  Device device = Device::cpu;
  int threads = 0;  ///< 0 uses every core.
  /// Bytes of working memory, on the host and on each GPU. 0 is no bound. Whole input and output images on
  /// the host come on top.
  std::size_t max_memory = 0;
  /// Told now and then how much of a long stage is done, from 0 to 1, always on the thread that called the
  /// stage. If it returns false, the stage throws an error of kind `cancelled`. It may also throw by itself.
  /// Either way the context stays usable.
  std::function<bool(std::string_view stage, double fraction)> progress;
};

/// The device, threads and memory that stages work with. Stages take images from anywhere and leave their
/// results on this device, unless the work does not fit its memory or `max_memory`: a stage that then goes
/// through the image in tiles uses every visible GPU, and leaves its results on the host. Use a context from
/// one thread at a time; its images may outlive it.
class Context {
 public:
  /// Throws a resource error if the device cannot be used: there is no falling back.
  explicit Context(const ContextOptions& options = {});

  Device device() const;
  int threads() const;
  /// Such as "NVIDIA H200" or "8 threads, AVX2".
  std::string description() const;
  /// The most working memory held at once on this context's device, in bytes.
  std::size_t peak_memory() const;
  /// Waits for the GPU's queued work. Only timing, or handing an image to other GPU code, needs it.
  void synchronize() const;

  struct State;
  /// For the library's own use.
  const std::shared_ptr<State>& state() const { return state_; }

 private:
  std::shared_ptr<State> state_;
};

/// Whether this build has the CUDA back end and a GPU answers. Asking loads the driver, which takes time.
bool cuda_available();

/// The image in host memory, copied only if it is elsewhere.
Image to_host(const Context& context, const Image& image);

/// The image on the context's device, copied only if it is elsewhere.
Image to_device(const Context& context, const Image& image);

}  // namespace tubula
