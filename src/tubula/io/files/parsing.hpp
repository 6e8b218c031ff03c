#pragma once

// Text files that people write or save. Failures are input errors that name `path`.

#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>

#include "tubula/core/vector.hpp"

namespace tubula {

/// UTF-8 or UTF-16 as valid UTF-8, with plain spaces and line ends. Other bytes become `kUndecodable`.
std::string read_text(const std::filesystem::path& path);
inline constexpr std::string_view kUndecodable = "\uFFFD";

/// Nothing unless all of `text` is one finite number. It may have a decimal comma.
std::optional<double> as_number(std::string text);
/// A whole number, also as a spreadsheet writes it: 7, 7.0 or 7,00. Not 7.000, which may be thousands.
std::optional<Index> as_whole_number(const std::string& text);

bool holds_json(const std::filesystem::path& path, std::string_view text);
/// Comments are allowed.
nlohmann::json parse_json(const std::filesystem::path& path, std::string_view text,
                          const nlohmann::json::parser_callback_t& listener = nullptr);

struct TableRow {
  Index line = 0;
  std::vector<std::string> cells;  ///< Trimmed. Not all are empty.

  std::string cell(std::size_t column) const { return column < cells.size() ? cells[column] : ""; }
};

struct ParsedTable {
  char separator = ',';  ///< A space stands for any blanks.
  std::vector<TableRow> rows;
};

/// With the separator that sets a number apart in the most rows.
ParsedTable parse_table(const std::filesystem::path& path, const std::string& text);

[[noreturn]] void fail_at_line(const std::filesystem::path& path, Index line, std::string_view problem);

}  // namespace tubula
