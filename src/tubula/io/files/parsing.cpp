#include "tubula/io/files/parsing.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <boost/algorithm/string/replace.hpp>
#include <boost/tokenizer.hpp>
#include <charconv>
#include <sstream>

#include "tubula/io/files/file.hpp"
#include "tubula/io/files/text.hpp"

namespace tubula {
namespace {

std::string from_utf16(const std::filesystem::path& path, std::string wide) {
  std::string text(2 * wide.size(), 0);
  std::array places{wide.data(), text.data()};
  std::array left{wide.size(), text.size()};
  const std::unique_ptr<void, decltype(&iconv_close)> decoder(iconv_open("UTF-8", "UTF-16"), iconv_close);
  if (iconv(decoder.get(), places.data(), left.data(), &places[1], &left[1]) == SIZE_MAX)
    fail_as_damaged(path, "its UTF-16 breaks off");
  return text.substr(0, text.size() - left[1]);
}

struct Split {
  ParsedTable table;
  Index unclosed_line = 0;
  std::pair<Index, Index> rows_and_numbers;
};

Split split_with(const std::string& text, char separator) {
  const std::string separators = separator == ' ' ? " \t" : std::string{separator};
  Split split{{separator, {}}};
  std::istringstream lines(text);
  Index count = 0;
  for (std::string record; std::getline(lines, record);) {
    TableRow row{++count, {}};
    // A quote within a cell, as of inches, is a letter like any other.
    const std::string lead = trimmed(record.substr(0, record.find('"')), separator == '\t' ? " " : " \t");
    const bool quotes = lead.empty() || lead.back() == separator || (separator == ' ' && lead[0] != '#');
    bool is_open = quotes && std::ranges::count(record, '"') % 2 != 0;
    for (std::string more; is_open && std::getline(lines, more); ++count) {
      is_open = std::ranges::count(more, '"') % 2 == 0;
      (record += '\n') += more;
    }
    if (is_open) split.unclosed_line = row.line;
    // Boost escapes a quote with a letter, where CSV doubles it.
    if (quotes) boost::replace_all(record, R"("")", std::string{0, '"'});
    boost::escaped_list_separator<char> dialect(std::string{0}, separators, quotes ? "\"" : "");
    for (const std::string& cell : boost::tokenizer<decltype(dialect)>(record, dialect)) {
      if (separator != ' ' || !cell.empty()) row.cells.push_back(trimmed(cell) == "\"" ? "" : trimmed(cell));
    }
    if (std::ranges::all_of(row.cells, &std::string::empty)) continue;
    const Index numbers =
        std::ranges::count_if(row.cells, [](auto cell) { return as_number(cell).has_value(); });
    if (numbers > 0 && row.cells.size() > 1 && !row.cells[0].starts_with('#'))
      split.rows_and_numbers = {split.rows_and_numbers.first + 1, split.rows_and_numbers.second + numbers};
    split.table.rows.push_back(std::move(row));
  }
  return split;
}

}  // namespace

std::string read_text(const std::filesystem::path& path) {
  constexpr std::size_t kMostBytes = 256 << 20;
  const MappedFile file(path);
  if (file.bytes().size() > kMostBytes)
    fail_to_read(path, "it is not text, or has over 256 MiB; check the path");
  std::string text(file.bytes());
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) text = from_utf16(path, text);
  if (text.find('\0') != std::string::npos) fail_to_read(path, "it is not text; save it as text, in UTF-8");
  text = valid_utf8(text);
  for (const auto& [from, to] : {std::pair("\uFEFF", ""), {"\u00A0", " "}, {"\r\n", "\n"}, {"\r", "\n"}})
    boost::replace_all(text, from, to);
  return text;
}

std::optional<double> as_number(std::string text) {
  std::ranges::replace(text, ',', '.');
  const char* end = text.data() + text.size();
  double value = NAN;
  const bool is_whole = std::from_chars(&text[text.starts_with('+') ? 1 : 0], end, value).ptr == end;
  return is_whole && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

std::optional<Index> as_whole_number(const std::string& text) {
  const double number = as_number(text).value_or(0.5);
  const bool may_be_thousands = text.size() > 4 && text.find_last_of(".,") == text.size() - 4;
  if (may_be_thousands || number != std::floor(number) || std::abs(number) > 1e15) return std::nullopt;
  return static_cast<Index>(number);
}

bool holds_json(const std::filesystem::path& path, std::string_view text) {
  return has_ending(path, ".json") || trimmed(text, " \t\n").starts_with('{');
}

nlohmann::json parse_json(const std::filesystem::path& path, std::string_view text,
                          const nlohmann::json::parser_callback_t& listener) {
  try {
    return nlohmann::json::parse(text, listener, true, /*ignore_comments=*/true);
  } catch (const nlohmann::json::exception& error) {
    // The message begins with the exception's code, and ends by quoting raw bytes.
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);
    fail_to_read(path, fmt::format("it is not valid JSON ({:.200}); mend it, or save it again",
                                   cause.substr(0, cause.find("; last read"))));
  }
}

ParsedTable parse_table(const std::filesystem::path& path, const std::string& text) {
  Split best = split_with(text, ',');
  // A comma may be a decimal one, so it loses a tie. Names hold blanks, so those must win clearly.
  for (const char separator : std::string_view(";\t|:= ")) {
    if (text.find(separator) == std::string::npos) continue;
    Split split = split_with(text, separator);
    const auto& [ours, theirs] = std::pair(split.rows_and_numbers, best.rows_and_numbers);
    const bool wins_tie = ours.first > 0 && (separator == ';' || separator == '\t');
    if (separator == ' ' ? ours.first > 2 * theirs.first : ours > theirs || (ours == theirs && wins_tie))
      best = std::move(split);
  }
  if (best.unclosed_line > 0)
    fail_at_line(path, best.unclosed_line, "opens a quotation that is never closed");
  return std::move(best.table);
}

void fail_at_line(const std::filesystem::path& path, Index line, std::string_view problem) {
  fail_to_read(path, fmt::format("line {} {}", line, problem));
}

}  // namespace tubula
