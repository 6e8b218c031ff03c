#pragma once

#include <algorithm>
#include <type_traits>

namespace tubula {

/// From 0 at `low` to 1 at `high`, and level beyond them. `low` may be the greater.
template <class T>
T ramp(T value, std::type_identity_t<T> low, std::type_identity_t<T> high) {
  return std::clamp<T>((value - low) / (high - low), 0, 1);
}

}  // namespace tubula
