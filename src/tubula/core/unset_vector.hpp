#pragma once

#include <memory>
#include <type_traits>
#include <vector>

namespace tubula {

template <class T>
struct UnsetAllocator : std::allocator<T> {
  static_assert(std::is_trivially_copyable_v<T>);

  void construct(T* /*place*/) const {}
};

/// A vector whose constructor and `resize` leave new elements unset. It is for long lists that all threads
/// fill, where clearing them first on one thread would take longer than that.
template <class T>
using UnsetVector = std::vector<T, UnsetAllocator<T>>;

}  // namespace tubula
