#include "tubula/io/video/frame_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "tubula/io/files/ascii_text.hpp"
#include "tubula/io/files/file.hpp"

namespace tubula {
namespace {

/// In lower case, without quotes and spaces. A comma that does not separate is a decimal one.
std::vector<std::string> cells_of(std::string_view line, char separator) {
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (const char letter : line) {
    if (letter == '"') {
      quoted = !quoted;
    } else if (letter == separator && !quoted) {
      cells.emplace_back();
    } else if (letter != ' ' && letter != '\t') {
      cells.back() += letter == ',' ? '.' : static_cast<char>(std::tolower(letter));
    }
  }
  return cells;
}

}  // namespace

FrameTable::FrameTable(const std::filesystem::path& path) : path_(path) {
  std::string text = as_ascii(MappedFile(path).bytes());
  std::ranges::replace(text, '\r', '\n');
  std::istringstream lines(text);
  std::string line;
  char separator = ',';
  while (!has_column("frame")) {
    if (!std::getline(lines, line))
      fail_to_read(path, "it has no column \"frame\"; give a motion.csv or a poses.csv");
    if (const std::size_t at = line.find_first_of(",;\t"); at != std::string::npos) separator = line[at];
    columns_ = cells_of(line, separator);
  }
  const auto counter = std::ranges::find(columns_, "frame") - columns_.begin();
  while (std::getline(lines, line)) {
    std::vector<std::string> cells = cells_of(line, separator);
    if (std::ranges::all_of(cells, &std::string::empty)) continue;
    const double frame = cells.size() == columns_.size() ? as_number(cells[counter]).value_or(-1) : -1;
    if (frame < 0 || frame > 1e15 || frame != std::floor(frame)) {
      fail_to_read(
          path,
          fmt::format("the row \"{:.40}\" is not a frame's number with {} more cells; mend or remove it",
                      line, columns_.size() - 1));
    }
    if (!rows_.emplace(static_cast<Index>(frame), std::move(cells)).second)
      fail_to_read(path, fmt::format("frame {} has two rows; keep one", frame));
  }
  if (rows_.empty()) fail_to_read(path, "it has no rows; give a table with a row per frame");
}

bool FrameTable::has_column(std::string_view name) const {
  return std::ranges::find(columns_, name) != columns_.end();
}

std::vector<Index> FrameTable::frames() const {
  std::vector<Index> numbers;
  numbers.reserve(rows_.size());
  for (const auto& [frame, cells] : rows_) numbers.push_back(frame);
  return numbers;
}

std::optional<double> FrameTable::number(Index frame, std::string_view column) const {
  const auto place = std::ranges::find(columns_, column);
  if (place == columns_.end())
    fail_to_read(path_, fmt::format("it has no column \"{}\"; give two tables of one kind", column));
  const auto row = rows_.find(frame);
  if (row == rows_.end()) return std::nullopt;
  const std::string& cell = row->second[place - columns_.begin()];
  if (cell.empty() || cell == "nan") return std::nullopt;
  if (const auto value = as_number(cell)) return value;
  fail_to_read(path_,
               fmt::format("{} of frame {} is \"{:.40}\"; give a number such as -0.25", column, frame, cell));
}

}  // namespace tubula
