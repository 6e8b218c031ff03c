#include "tubula/io/image/units.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <map>

#include "tubula/io/files/text.hpp"

namespace tubula {

std::optional<double> millimetres_per(const std::string& unit) {
  static const std::map<std::string, double> lengths{
      {"pixel", 0},        {"px", 0},          {"voxel", 0},       {"pm", 1e-9},
      {"picometer", 1e-9}, {"Å", 1e-7},        {"angstrom", 1e-7}, {"nm", 1e-6},
      {"nanometer", 1e-6}, {"um", 1e-3},       {"micron", 1e-3},   {"micrometer", 1e-3},
      {"mm", 1},           {"millimeter", 1},  {"cm", 10},         {"centimeter", 10},
      {"dm", 100},         {"decimeter", 100}, {"m", 1000},        {"meter", 1000},
      {"in", 25.4},        {"inch", 25.4},     {"inche", 25.4}};
  std::string word = lower_case(trimmed(unit));
  // The micro sign in UTF-8, as ImageJ escapes it and in Latin-1, and the Greek letter.
  for (const char* micro : {"\u00B5", "\\u00b5", "\xB5", "\u03BC", "\\u03bc"})
    boost::replace_first(word, micro, "u");
  boost::replace_first(word, "metre", "meter");
  // "ms" is no plural.
  if (word.size() > 3 && word.ends_with('s')) word.pop_back();
  const auto found = lengths.find(word);
  return found == lengths.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Vec3> millimetres_along(const std::array<std::string, 3>& units, int axes) {
  const auto* stated =
      std::find_if_not(units.begin(), units.begin() + axes, std::mem_fn(&std::string::empty));
  Vec3 lengths{1, 1, 1};
  for (int axis = 0; axis < axes && stated != units.begin() + axes; ++axis) {
    lengths[axis] = millimetres_per(units.at(axis).empty() ? *stated : units.at(axis)).value_or(-1);
    if (lengths[axis] < 0 || (lengths[axis] == 0) != (lengths.x == 0)) return std::nullopt;
  }
  return lengths;
}

}  // namespace tubula
