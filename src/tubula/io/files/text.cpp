#include "tubula/io/files/text.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace tubula {

std::string json_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string valid_utf8(const std::string& text) {
  if (std::ranges::all_of(text, [](unsigned char letter) { return letter < 128; })) return text;
  return nlohmann::json::parse(json_string(text));
}

std::string on_one_line(const std::string& text) {
  std::string line = valid_utf8(text);
  std::ranges::replace_if(
      line, [](unsigned char letter) { return letter < ' '; }, ' ');
  return line;
}

std::string csv_cell(const std::string& text) {
  std::string cell = valid_utf8(text);
  // A spreadsheet runs what starts like a formula, even in quotes or after spaces.
  const std::size_t sign = cell.find_first_of("=+-@\t\r\n");
  if (sign != std::string::npos && sign == cell.find_first_not_of(" '")) cell.insert(cell.begin(), '\'');
  if (cell.find_first_of(",;\"\t\r\n") == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char letter : cell) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace tubula
