#pragma once

#include <algorithm>
#include <cctype>
#include <filesystem>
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

/// Whether the file's name ends in `ending`, which is in lower case, in any letter case.
inline bool has_ending(const std::filesystem::path& path, std::string_view ending) {
  return lower_case(path.filename()).ends_with(ending);
}

// Users' text, made safe for the file that it goes into.

/// With a replacement character wherever `text` is not valid UTF-8.
std::string valid_utf8(const std::string& text);

/// The same, with a space for each control character.
std::string on_one_line(const std::string& text);

/// With its quotes.
std::string json_string(const std::string& text);

/// Quoted if need be. What a spreadsheet would run as a formula gets an apostrophe in front, and so does such
/// text after apostrophes, so that taking one off always gives the text back.
std::string csv_cell(const std::string& text);

}  // namespace tubula
