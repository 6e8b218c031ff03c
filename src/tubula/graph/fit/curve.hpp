#pragma once

// Smoothing and resampling of values along a path.

#include <cstddef>
#include <vector>

#include "tubula/graph/network.hpp"

namespace tubula {

/// Whittaker's smoother (Eilers, Anal Chem 75(14), 2003): the values that balance weighted misfit against
/// their squared second differences. Gaps of zero weight are bridged by cubics. `bandwidth` is in samples; at
/// least two weights must be positive.
template <class T>
std::vector<T> smooth(const std::vector<T>& values, const std::vector<float>& weights, float bandwidth) {
  const int count = static_cast<int>(values.size());
  if (count < 3) return values;
  const double stiffness = static_cast<double>(bandwidth) * bandwidth * bandwidth * bandwidth;
  const auto penalty = [&](int centre) { return centre >= 1 && centre < count - 1 ? stiffness : 0.0; };

  // LDL^T of the five-diagonal system. Two leading zero rows spare the special cases.
  struct Row {
    double pivot = 0;
    double next = 0;
    double after_next = 0;
  };
  std::vector<Row> rows(count + 2);
  std::vector<T> result(count + 4);
  for (int i = 0; i < count; ++i) {
    const Row& two_back = rows[i];
    const Row& one_back = rows[i + 1];
    Row& row = rows[i + 2];
    row.pivot = weights[i] + penalty(i - 1) + 4 * penalty(i) + penalty(i + 1) -
                one_back.next * one_back.next * one_back.pivot -
                two_back.after_next * two_back.after_next * two_back.pivot;
    row.next = (-2 * (penalty(i) + penalty(i + 1)) - one_back.next * one_back.after_next * one_back.pivot) /
               row.pivot;
    row.after_next = penalty(i + 1) / row.pivot;
    // Solving for the change keeps single precision enough: it is small where the values are large.
    const auto bend = [&](int centre) {
      return penalty(centre) == 0 ? T{}
                                  : (values[centre - 1] + values[centre] * -1.0F) +
                                        (values[centre + 1] + values[centre] * -1.0F);
    };
    result[i + 2] = (bend(i - 1) + bend(i) * -2.0F + bend(i + 1)) * static_cast<float>(-stiffness) +
                    result[i + 1] * static_cast<float>(-one_back.next) +
                    result[i] * static_cast<float>(-two_back.after_next);
  }
  for (int i = count + 1; i >= 2; --i) {
    result[i] = result[i] * static_cast<float>(1 / rows[i].pivot) +
                result[i + 1] * static_cast<float>(-rows[i].next) +
                result[i + 2] * static_cast<float>(-rows[i].after_next);
  }
  for (int i = 0; i < count; ++i) result[i] = values[i] + result[i + 2];
  result.resize(count);
  return result;
}

/// Replaces the samples by evenly spaced ones, about `step` apart, between the same ends.
void resample(Path& path, float step);

}  // namespace tubula
