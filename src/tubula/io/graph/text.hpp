#pragma once

// What the readers and writers of a graph's files share.

#include <array>
#include <charconv>
#include <cmath>
#include <string>
#include <string_view>
#include <utility>

#include "tubula/core/error.hpp"
#include "tubula/core/graph_checks.hpp"

namespace tubula {

/// By their keys in graph.json.
inline constexpr std::array kSacNumbers{std::pair("diameter", &Sac::diameter), std::pair("neck", &Sac::neck),
                                        std::pair("height", &Sac::height), std::pair("volume", &Sac::volume),
                                        std::pair("confidence", &Sac::confidence)};

inline constexpr Index kBranchesPerTask = 64;
inline constexpr Index kDecimalScale = 1'000'000;

/// Appends `value` with up to six decimals, in any locale. Integer arithmetic is several times faster than
/// printing a double.
inline void append_decimal(std::string& text, double value) {
  if (!(std::abs(value) < 1e12)) {
    throw Error(ErrorKind::usage, "the graph holds a number that is not finite, or is beyond 1e12");
  }
  const Index scaled = std::llround(std::abs(value) * kDecimalScale);
  if (value < 0 && scaled != 0) text += '-';
  std::array<char, 32> digits{};
  char* point = std::to_chars(digits.data(), digits.data() + 20, scaled / kDecimalScale).ptr;
  // The added 1 keeps the fraction's leading zeros, and its place is taken by the point.
  char* end = std::to_chars(point, point + 7, kDecimalScale + scaled % kDecimalScale).ptr;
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

inline std::string decimal(double value) {
  std::string text;
  append_decimal(text, value);
  return text;
}

/// `text_of(item)` gives each. The brackets are JSON's.
template <class Items, class Text>
std::string json_list(const Items& items, const Text& text_of) {
  std::string text = "[";
  for (const auto& item : items) (&item == items.data() ? text : text += ',') += text_of(item);
  return text += ']';
}

inline std::string json_numbers(const std::vector<double>& values) {
  return json_list(values, decimal);
}

inline std::string json_point(const Vec3& point, int dimension) {
  std::string text = "[";
  append_position(text, point, dimension, ',');
  return text += ']';
}

inline std::string json_points(const std::vector<Vec3>& points, int dimension) {
  return json_list(points, [&](const Vec3& point) { return json_point(point, dimension); });
}

}  // namespace tubula
