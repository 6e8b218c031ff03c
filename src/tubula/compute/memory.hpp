#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "tubula/compute/context.hpp"
#include "tubula/compute/memory/block_reuse.hpp"

namespace tubula {

enum class Fill { undefined, zeros };

/// Working memory on the context's device, counted against its budget until it is released.
std::shared_ptr<void> allocate(const Context& context, std::size_t bytes, Fill fill = Fill::undefined);

Image allocate_image(const Context& context, const Geometry& geometry, PixelType type, int channels = 1,
                     Fill fill = Fill::undefined);

/// Copies between the host and the context's device. The host side may be reused or read on return.
void copy_to_device(const Context& context, void* target, const void* source, std::size_t bytes);
void copy_to_host(const Context& context, void* target, const void* source, std::size_t bytes);

/// A list of plain values on the context's device. Copies share them.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(const Context& context, Index size, Fill fill = Fill::undefined)
      : storage_(allocate(context, size * sizeof(T), fill)), size_(size) {}
  Buffer(const Context& context, std::span<const T> values)
      : Buffer(context, static_cast<Index>(values.size())) {
    copy_to_device(context, data(), values.data(), size_ * sizeof(T));
  }

  Index size() const { return size_; }
  T* data() const { return static_cast<T*>(storage_.get()); }

  std::vector<T> to_vector(const Context& context) const { return first(context, size_); }

  template <class Vector = std::vector<T>>
  Vector first(const Context& context, Index count) const {
    Vector values(count);
    copy_to_host(context, values.data(), data(), count * sizeof(T));
    return values;
  }

 private:
  std::shared_ptr<void> storage_;
  Index size_ = 0;
};

/// The bytes that this process could still take on the host without swapping, or being ended for passing its
/// container's limit. Where the system does not tell, there is no bound.
std::size_t free_host_memory();

bool host_has_room(std::size_t bytes);

template <class T>
struct UnsetAllocator : std::allocator<T> {
  static_assert(std::is_trivially_copyable_v<T>);

  T* allocate(std::size_t count) const { return static_cast<T*>(allocate_list(count * sizeof(T))); }
  void deallocate(T* list, std::size_t count) const { release_list(list, count * sizeof(T)); }
  void construct(T* /*place*/) const {}
};

/// A vector whose constructor and `resize` leave new elements unset. It is for long lists that all threads
/// fill, where clearing them first on one thread would take longer than that. The longest take the pages that
/// images have left.
template <class T>
using UnsetVector = std::vector<T, UnsetAllocator<T>>;

}  // namespace tubula
