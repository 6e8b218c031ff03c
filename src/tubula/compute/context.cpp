#include "tubula/compute/context.hpp"

#include <fmt/format.h>
#include <hwy/targets.h>

#include "tubula/compute/context_state.hpp"
#include "tubula/compute/memory.hpp"
#include "tubula/core/message.hpp"

namespace tubula {

Context::Context(const ContextOptions& options) : state_(std::make_shared<State>()) {
  if (options.threads < 0) throw usage_error("the number of threads cannot be negative");
  state_->options = options;
  if (options.threads == 0) state_->options.threads = available_cores();
  state_->pool = make_thread_pool(state_->options.threads);
  if (options.device == Device::cuda) {
#if TUBULA_HAS_CUDA
    state_->gpu = open_cuda_device(current_cuda_device(), options.max_memory);
#else
    throw resource_error("this build has no CUDA back end; rebuild with nvcc installed, or use <device=cpu>");
#endif
  }
}

Device Context::device() const {
  return state_->options.device;
}

int Context::threads() const {
  return state_->options.threads;
}

std::string Context::description() const {
  if (state_->gpu) return state_->gpu->name();
  const std::int64_t usable = hwy::SupportedTargets() & HWY_TARGETS;
  const std::int64_t best = usable & -usable;
  return fmt::format("{} thread{}, {}", threads(), threads() == 1 ? "" : "s",
                     best == HWY_AVX3 ? "AVX-512" : hwy::TargetName(best));
}

std::size_t Context::peak_memory() const {
  return state_->memory->peak;
}

void Context::synchronize() const {
  if (state_->gpu) state_->gpu->synchronize();
}

bool cuda_available() {
#if TUBULA_HAS_CUDA
  return cuda_device_count() > 0;
#else
  return false;
#endif
}

Image to_host(const Context& context, const Image& image) {
  if (image.device() == Device::cpu) return image;
  if (context.device() == Device::cpu) throw usage_error("an image on the GPU needs a CUDA context");
  Image result(image.geometry(), image.type(), image.channels());
  copy_to_host(context, result.bytes(), image.bytes(), image.byte_count());
  return result;
}

Image to_device(const Context& context, const Image& image) {
  if (image.empty()) throw usage_error("the image is empty");
  if (context.device() == Device::cpu) return to_host(context, image);
  if (image.device() == Device::cuda) return image;
  Image result = allocate_image(context, image.geometry(), image.type(), image.channels());
  copy_to_device(context, result.bytes(), image.bytes(), image.byte_count());
  return result;
}

}  // namespace tubula
