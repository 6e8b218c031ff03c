#pragma once

// What the writers of a graph's files share.

#include <array>
#include <charconv>
#include <cmath>
#include <string>
#include <string_view>

#include "tubula/core/error.hpp"
#include "tubula/core/graph_checks.hpp"

namespace tubula {

/// Appends `value` with up to six decimals, in any locale. Integer arithmetic is several times faster than
/// printing a double.
inline void append_decimal(std::string& text, double value) {
  constexpr Index kScale = 1'000'000;
  if (!(std::abs(value) < 1e12)) {
    throw Error(ErrorKind::usage, "the graph holds a number that is not finite, or is beyond 1e12");
  }
  const Index scaled = std::llround(std::abs(value) * kScale);
  if (value < 0 && scaled != 0) text += '-';
  std::array<char, 32> digits{};
  char* point = std::to_chars(digits.data(), digits.data() + 20, scaled / kScale).ptr;
  // The added 1 keeps the fraction's leading zeros, and its place is taken by the point.
  char* end = std::to_chars(point, point + 7, kScale + scaled % kScale).ptr;
  *point = '.';
  while (end > point + 2 && end[-1] == '0') --end;
  text.append(digits.data(), end);
}

inline void append_position(std::string& text, const Vec3& position, int dimension, char separator) {
  for (int axis = 0; axis < dimension; ++axis) {
    if (axis > 0) text += separator;
    append_decimal(text, position[axis]);
  }
}

}  // namespace tubula
