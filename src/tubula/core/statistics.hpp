#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

namespace tubula {

/// The value that the share `fraction` of `values` lies below, or 0 when there are none.
inline float quantile(std::vector<float> values, double fraction) {
  if (values.empty()) return 0;
  const auto place = values.begin() + std::lround(fraction * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

}  // namespace tubula
