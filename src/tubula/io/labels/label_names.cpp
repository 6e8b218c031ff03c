#include "tubula/io/label_names.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "tubula/io/files/file.hpp"
#include "tubula/io/files/parsing.hpp"
#include "tubula/io/files/text.hpp"

namespace tubula {
namespace {

using Titles = std::span<const std::string_view>;

// The likelier come first.
constexpr std::array<std::string_view, 9> kLabelTitles{
    "labelvalue", "value", "label", "labelid", "labelnumber", "id", "index", "idx", "number"};
constexpr std::array<std::string_view, 9> kNameTitles{
    "name", "labelname", "segmentname", "label", "structure", "segment", "vessel", "class", "description"};

void add_name(const std::filesystem::path& path, Index label, const std::string& text, LabelNames& names) {
  if (text.empty()) return;
  const std::string& kept = names.try_emplace(label, text).first->second;
  if (kept != text)
    fail_to_read(path, fmt::format(R"(label {} is both "{:.40}" and "{:.40}"; keep one)", label, kept, text));
}

LabelNames names_in_json(const std::filesystem::path& path, const nlohmann::json& root) {
  const nlohmann::json* entries = &root;
  for (const auto& [key, value] : root.items()) {
    if (lower_case(trimmed(key)) == "labels" && value.is_object()) entries = &value;
  }
  if (!entries->is_object()) fail_to_read(path, R"(its JSON is no object; give one such as {"1": "aorta"})");
  LabelNames names;
  for (const auto& [key, value] : entries->items()) {
    // nnU-Net gives a region as a list of labels. One of several is no label's own name.
    if (value.is_array() && value.size() != 1 && std::ranges::all_of(value, &nlohmann::json::is_number))
      continue;
    const nlohmann::json& single = value.is_array() && value.size() == 1 ? value[0] : value;
    std::array texts{trimmed(key), single.is_string()   ? trimmed(single.get<std::string>())
                                   : single.is_number() ? single.dump()
                                                        : ""};
    if (!value.is_string() || !as_whole_number(texts[0])) std::swap(texts[0], texts[1]);
    const std::optional<Index> label = as_whole_number(texts[0]);
    if (!label) {
      fail_to_read(path,
                   fmt::format(R"(its entry "{:.40}" is no name with a whole number; give entries such as )"
                               R"("1": "aorta" or "aorta": 1)",
                               key));
    }
    add_name(path, *label, texts[1], names);
  }
  return names;
}

bool is_numeral(const std::string& cell) {
  return as_number(cell).has_value();
}

/// A spreadsheet's errors, such as #REF!, start like one.
bool is_comment(const TableRow& row) {
  const std::string& cell = row.cells[0];
  return cell.starts_with('#') && cell != "#N/A" &&
         !(cell.ends_with('!') && cell.find(' ') == std::string::npos);
}

/// Makes a label and a name of words between blanks. ITK-SNAP has a colour and three flags before the name,
/// and 3D Slicer and FreeSurfer a colour after it.
void join_words(std::vector<std::string>& cells, bool label_leads) {
  if (cells.size() < 3) return;
  if (!label_leads) std::rotate(cells.begin(), cells.end() - 1, cells.end());
  std::span words = std::span(cells).subspan(1);
  const auto are_numerals = [](auto part) { return std::ranges::all_of(part, is_numeral); };
  if (words.size() > 6 && are_numerals(words.first(6))) {
    words = words.subspan(6);
  } else if (words.size() > 3 && are_numerals(words.last(3))) {
    words = words.first(words.size() - (words.size() > 4 && are_numerals(words.last(4)) ? 4 : 3));
  }
  cells = {cells.front(), fmt::format("{}", fmt::join(words, " "))};
}

std::size_t rank_of_title(const std::string& cell, Titles titles) {
  std::string title = lower_case(cell);
  std::erase_if(title, [](char letter) { return letter < 'a' || letter > 'z'; });
  return std::ranges::find(titles, title) - titles.begin();
}

/// Takes the row of titles, and all above it, off `rows`. It has no cells if there is none.
TableRow take_titles(std::vector<TableRow>& rows) {
  const auto is_title = [](const std::string& cell) {
    return std::min(rank_of_title(cell, kLabelTitles), rank_of_title(cell, kNameTitles)) < kNameTitles.size();
  };
  for (auto row = rows.begin(); row != rows.end() && !(is_numeral(row->cells[0]) && row->cells.size() > 1);
       ++row) {
    if (std::ranges::any_of(row->cells, is_numeral) || std::ranges::count_if(row->cells, is_title) < 2)
      continue;
    TableRow titles = *row;
    std::erase_if(
        rows, [&](const TableRow& other) { return other.line < titles.line || other.cells == titles.cells; });
    return titles;
  }
  return {};
}

/// Of the columns that mostly hold numbers, or else words, the one with the likeliest title, or the first.
std::size_t find_column(const std::vector<TableRow>& rows, const TableRow& header, bool of_numbers) {
  const Titles titles = of_numbers ? kLabelTitles : kNameTitles;
  std::vector<Index> counts(1);
  for (const TableRow& row : rows) {
    if (std::ranges::none_of(row.cells, is_numeral)) continue;
    counts.resize(std::max(counts.size(), row.cells.size()));
    for (std::size_t column = 0; column < row.cells.size(); ++column)
      counts[column] += !row.cells[column].empty() && is_numeral(row.cells[column]) == of_numbers ? 1 : 0;
  }
  const auto rank = [&, most = std::ranges::max(counts)](const Index& count) {
    return 2 * count > most ? rank_of_title(header.cell(&count - counts.data()), titles) : titles.size() + 1;
  };
  return std::ranges::min_element(counts, {}, rank) - counts.begin();
}

/// Whether the cell above the first label is a title in any words, and not a label that went wrong.
bool may_be_title(const std::string& word) {
  return !word.empty() && word[0] >= 'a' && word[0] <= 'z' &&
         word.find_first_of("0123456789/") == std::string::npos && word != "nan" && word != "na" &&
         word != "inf";
}

LabelNames names_in_table(const std::filesystem::path& path, ParsedTable table) {
  std::vector<TableRow>& rows = table.rows;
  std::erase_if(rows, is_comment);
  const bool label_leads =
      std::ranges::any_of(rows, [](const TableRow& row) { return is_numeral(row.cells[0]); });
  if (std::ranges::none_of(rows,
                           [](const TableRow& row) { return std::ranges::any_of(row.cells, is_numeral); }))
    return {};
  for (TableRow& row : rows) {
    while (row.cells.back().empty()) row.cells.pop_back();
    if (table.separator == ' ') join_words(row.cells, label_leads);
  }
  const TableRow header = take_titles(rows);
  const std::size_t label_column = find_column(rows, header, true);
  const std::size_t name_column = find_column(rows, header, false);
  LabelNames names;
  for (auto row = rows.begin(); row != rows.end(); ++row) {
    const std::string number = row->cell(label_column);
    if (header.cells.empty() && names.empty() && !is_numeral(number)) {
      const bool leads_entries = row + 1 != rows.end() && is_numeral(row[1].cell(label_column)) &&
                                 row[1].cells.size() == row->cells.size();
      if (!leads_entries || may_be_title(lower_case(number)) ||
          rank_of_title(row->cell(name_column), kNameTitles) < kNameTitles.size())
        continue;
    }
    const auto fail = [&](std::string_view problem) { fail_at_line(path, row->line, problem); };
    if (row->cell(name_column).find('\n') != std::string::npos)
      fail("opens a quotation that it does not close; keep each name on one line");
    if (!header.cells.empty() && row->cells.size() > header.cells.size())
      fail("has more cells than there are titles; put quotes around a name that holds the separator");
    const std::optional<Index> label = as_whole_number(number);
    if (!label) fail(fmt::format("has \"{:.40}\" for a label; give a whole number such as 7", number));
    if (name_column != label_column) add_name(path, label.value_or(0), row->cell(name_column), names);
  }
  return names;
}

}  // namespace

LabelNames read_label_names(const std::filesystem::path& path) {
  const std::string text = read_text(path);
  if (text.find(kUndecodable) != std::string::npos)
    fail_to_read(path, "it is not text in UTF-8; save it so, in a spreadsheet as \"CSV UTF-8\"");
  LabelNames names = holds_json(path, text) ? names_in_json(path, parse_json(path, text))
                                            : names_in_table(path, parse_table(path, text));
  if (names.empty()) fail_to_read(path, "it names no label; give a line such as \"1,aorta\" for each");
  return names;
}

}  // namespace tubula
