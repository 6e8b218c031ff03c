#pragma once

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>

namespace tubula {

inline std::string trimmed(std::string_view text, std::string_view padding = " \t\r") {
  text.remove_prefix(std::min(text.find_first_not_of(padding), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(padding) + 1));
}

inline std::string lower_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return text;
}

}  // namespace tubula
