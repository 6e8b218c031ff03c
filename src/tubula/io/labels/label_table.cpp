#include "tubula/io/labels/label_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <vector>

#include "tubula/io/files/ascii_text.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/files/text.hpp"

namespace tubula {
namespace {

using Cells = std::vector<std::string>;
using Titles = std::span<const std::string_view>;

// The likelier come first.
constexpr std::array<std::string_view, 9> kLabelTitles{
    "labelvalue", "value", "label", "labelid", "labelnumber", "id", "index", "idx", "number"};
constexpr std::array<std::string_view, 9> kNameTitles{
    "name", "labelname", "segmentname", "label", "structure", "segment", "vessel", "class", "description"};

struct TableLine {
  int number = 0;
  Cells cells;
  bool has_open_quote = false;

  std::string cell(std::size_t column) const { return column < cells.size() ? cells[column] : ""; }
};

bool is_numeral(std::string cell) {
  std::ranges::replace(cell, ',', '.');
  return as_number(cell).has_value();
}

bool is_word(const std::string& cell) {
  return !cell.empty() && !is_numeral(cell);
}

/// A spreadsheet's errors, such as #REF!, start like one.
bool is_comment(const std::string& cell) {
  return cell.starts_with('#') && cell != "#N/A" &&
         !(cell.ends_with('!') && cell.find(' ') == std::string::npos);
}

/// Whether the cell above the first label is a title in any words, and not a label that went wrong.
bool may_be_title(const std::string& cell) {
  const std::string word = lower_case(cell);
  return !word.empty() && word[0] >= 'a' && word[0] <= 'z' &&
         word.find_first_of("0123456789/") == std::string::npos && word != "nan" && word != "na" &&
         word != "inf";
}

/// A space as the separator stands for any blanks.
TableLine split_line(std::string_view text, char separator, int number) {
  TableLine line{number, Cells(1)};
  bool had_quote = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    std::string& cell = line.cells.back();
    if (line.has_open_quote && text.substr(at).starts_with("\"\"")) {
      cell += text[at++];
    } else if (letter == '"' && (had_quote || trimmed(cell).empty())) {
      line.has_open_quote = !line.has_open_quote;
      had_quote = true;
    } else if (line.has_open_quote || (letter != separator && (separator != ' ' || letter != '\t'))) {
      cell += letter;
    } else if (separator != ' ' || !cell.empty()) {
      line.cells.emplace_back();
      had_quote = false;
    }
  }
  for (std::string& cell : line.cells) cell = trimmed(cell);
  while (!line.cells.empty() && line.cells.back().empty()) line.cells.pop_back();
  return line;
}

/// Makes a label and a name of words between blanks. ITK-SNAP has a colour and three flags before the name,
/// and 3D Slicer and FreeSurfer a colour after it.
void join_words(Cells& cells, bool label_leads) {
  if (cells.size() < 3) return;
  if (!label_leads) std::rotate(cells.begin(), cells.end() - 1, cells.end());
  auto first = cells.begin() + 1;
  auto last = cells.end();
  const auto are_numerals = [](auto begin, auto end) { return std::all_of(begin, end, is_numeral); };
  if (cells.size() >= 8 && are_numerals(first, first + 6)) {
    first += 6;
  } else if (cells.size() >= 6 && are_numerals(last - 4, last)) {
    last -= 4;
  } else if (cells.size() >= 5 && are_numerals(last - 3, last)) {
    last -= 3;
  }
  std::string words = *first;
  while (++first != last) words += ' ' + *first;
  cells = {cells.front(), words};
}

std::vector<TableLine> split_table(std::string_view text, char separator) {
  std::vector<TableLine> lines;
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view content = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(
        std::min(text.size(), content.size() + (text.substr(content.size()).starts_with("\r\n") ? 2 : 1)));
    TableLine line = split_line(content, separator, number);
    if (line.cells.empty() || is_comment(line.cells[0])) continue;
    lines.push_back(std::move(line));
  }
  if (separator != ' ') return lines;
  const bool label_leads =
      std::ranges::any_of(lines, [](const TableLine& line) { return is_numeral(line.cells[0]); });
  for (TableLine& line : lines) join_words(line.cells, label_leads);
  return lines;
}

/// With the separator that parts a number from a name on the most lines. Names may hold blanks, so those part
/// them only if nothing else does.
std::vector<TableLine> best_split(std::string_view text) {
  std::vector<TableLine> best;
  Index most = 0;
  for (const char separator : std::string_view("\t;,|:= ")) {
    std::vector<TableLine> lines = split_table(text, separator);
    const Index entries = std::ranges::count_if(lines, [](const TableLine& line) {
      return std::ranges::any_of(line.cells, is_numeral) && std::ranges::any_of(line.cells, is_word);
    });
    if (entries <= (separator == ' ' ? 2 * most : most)) continue;
    most = entries;
    best = std::move(lines);
  }
  return best;
}

std::size_t rank_of_title(const std::string& cell, Titles titles) {
  std::string title = lower_case(cell);
  std::erase_if(title, [](char letter) { return letter < 'a' || letter > 'z'; });
  return std::ranges::find(titles, title) - titles.begin();
}

/// Of the columns in which most cells are of a kind, the one with the likeliest title, or else the first.
std::size_t find_column(const std::vector<TableLine>& lines, const TableLine& header, Titles titles,
                        bool (*is_of_kind)(const std::string&)) {
  std::vector<Index> counts;
  for (const TableLine& line : lines) {
    if (line.number <= header.number || std::ranges::none_of(line.cells, is_numeral)) continue;
    counts.resize(std::max(counts.size(), line.cells.size()));
    for (std::size_t column = 0; column < line.cells.size(); ++column)
      counts[column] += is_of_kind(line.cells[column]) ? 1 : 0;
  }
  const Index most = counts.empty() ? 0 : std::ranges::max(counts);
  const auto rank = [&](std::size_t column) {
    return 2 * counts[column] > most ? rank_of_title(header.cell(column), titles) : titles.size() + 1;
  };
  std::size_t best = 0;
  for (std::size_t column = 1; column < counts.size(); ++column) {
    if (rank(column) < rank(best)) best = column;
  }
  return best;
}

/// The line of titles above the first entry. Its number is 0 if there is none.
TableLine find_header(const std::vector<TableLine>& lines) {
  for (const TableLine& line : lines) {
    const auto is_title = [](const std::string& cell) {
      return rank_of_title(cell, kLabelTitles) < kLabelTitles.size() ||
             rank_of_title(cell, kNameTitles) < kNameTitles.size();
    };
    if (std::ranges::none_of(line.cells, is_numeral) && std::ranges::count_if(line.cells, is_title) >= 2)
      return line;
    if (is_numeral(line.cells[0]) && line.cells.size() > 1) break;
  }
  return {};
}

}  // namespace

std::optional<Index> as_label(std::string text) {
  std::ranges::replace(text, ',', '.');
  const std::optional<double> number = as_number(text);
  const bool may_be_thousands = text.size() > 4 && text[text.size() - 4] == '.';
  if (!number || may_be_thousands || *number != std::floor(*number) || std::abs(*number) > 1e15)
    return std::nullopt;
  return static_cast<Index>(*number);
}

void add_label_name(const std::filesystem::path& path, Index label, const std::string& text,
                    LabelNames& names) {
  if (text.empty()) return;
  const std::string& kept = names.try_emplace(label, text).first->second;
  if (kept != text)
    fail_to_read(path, fmt::format(R"(label {} is both "{:.40}" and "{:.40}"; keep one)", label, kept, text));
}

LabelNames names_in_table(const std::filesystem::path& path, std::string_view text) {
  const std::vector<TableLine> lines = best_split(text);
  const TableLine header = find_header(lines);
  const std::size_t label_column =
      find_column(lines, header, kLabelTitles, [](const std::string& cell) { return is_numeral(cell); });
  const std::size_t name_column = find_column(lines, header, kNameTitles, is_word);
  LabelNames names;
  for (const TableLine& line : lines) {
    if (line.number <= header.number || line.cells == header.cells) continue;
    const auto fail = [&](const std::string& problem) {
      fail_to_read(path, fmt::format("line {} {}", line.number, problem));
    };
    const std::string number = line.cell(label_column);
    if (header.number == 0 && names.empty() && !is_numeral(number)) {
      const bool leads_entries = &line != &lines.back() && is_numeral((&line + 1)->cell(label_column)) &&
                                 (&line + 1)->cells.size() == line.cells.size();
      if (!leads_entries || may_be_title(number) ||
          rank_of_title(line.cell(name_column), kNameTitles) < kNameTitles.size())
        continue;
    }
    if (line.has_open_quote) fail("opens a quotation that it does not close; keep each name on one line");
    if (header.number > 0 && line.cells.size() > header.cells.size())
      fail("has more cells than there are titles; put quotes around a name that holds the separator");
    const std::optional<Index> label = as_label(number);
    if (!label) fail(fmt::format("has \"{:.40}\" for a label; give a whole number such as 7", number));
    add_label_name(path, label.value_or(0), line.cell(name_column), names);
  }
  return names;
}

}  // namespace tubula
