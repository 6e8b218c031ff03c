#pragma once

#include <cmath>
#include <cstring>
#include <type_traits>

#include "tubula/compute/parallel.hpp"
#include "tubula/core/pixel_dispatch.hpp"

namespace tubula {

/// What is not finite is background.
template <class T>
double mask_value(T stored) {
  if constexpr (std::is_floating_point_v<T>) return std::isfinite(stored) ? stored : 0;
  return static_cast<double>(stored);
}

/// Calls `body(first, length)` for each run of equal values. A mask is nearly all long runs, which are passed
/// several words at a time.
template <class T, class Body>
void for_each_value_run(const T* values, Index begin, Index end, const Body& body) {
  const auto* bytes = reinterpret_cast<const char*>(values);
  Index at = 0;
  const auto pass = [&](Index step) {
    while (at + step <= end &&
           std::memcmp(bytes + (at - 1) * sizeof(T), bytes + at * sizeof(T), step * sizeof(T)) == 0)
      at += step;
  };
  for (Index first = begin; first < end; first = at) {
    at = first + 1;
    pass(32 / sizeof(T));
    pass(8 / sizeof(T));
    pass(1);
    body(first, at - first);
  }
}

/// Calls `body(values, begin, end)` on the context's threads, for pieces of a host image's voxels.
template <class Body>
void for_each_voxel_piece(const Context& context, const Image& image, const Body& body) {
  parallel_for(context, image.geometry().voxel_count(), Index{1} << 19, [&](Index begin, Index end) {
    visit_pixel_type(image.type(), [&]<class T>(T) { body(image.data<T>(), begin, end); });
  });
}

}  // namespace tubula
