#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <type_traits>
#include <utility>
#include <vector>

namespace tubula {

/// The value that the share `fraction` of `values` lies below, or 0 when there are none.
inline float quantile(std::vector<float> values, double fraction) {
  if (values.empty()) return 0;
  const auto place = values.begin() + std::lround(fraction * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

using WeightedValues = std::vector<std::pair<float, float>>;

/// The same for values with weights.
inline float weighted_quantile(WeightedValues values, double fraction) {
  const auto weight_of = [](auto first, auto last) {
    return std::accumulate(first, last, 0.0,
                           [](double sum, const auto& value) { return sum + value.second; });
  };
  auto first = values.begin();
  auto last = values.end();
  // Halving the range that holds it is quicker than sorting.
  for (double wanted = fraction * weight_of(first, last); last - first > 1;) {
    const auto middle = first + (last - first) / 2;
    std::nth_element(first, middle, last);
    const double below = weight_of(first, middle);
    (below >= wanted ? last : first) = middle;
    if (below < wanted) wanted -= below;
  }
  return values.empty() ? 0 : first->first;
}

/// From 0 at `low` to 1 at `high`, and level beyond them. `low` may be the greater.
template <class T>
T ramp(T value, std::type_identity_t<T> low, std::type_identity_t<T> high) {
  return std::clamp<T>((value - low) / (high - low), 0, 1);
}

/// The two ends of a `ramp`, as one parameter.
struct Ramp {
  double low;
  double high;

  template <class T>
  T operator()(T value) const {
    return ramp(value, static_cast<T>(low), static_cast<T>(high));
  }
};

}  // namespace tubula
