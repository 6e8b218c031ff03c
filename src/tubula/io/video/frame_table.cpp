#include "tubula/io/video/frame_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tubula/io/files/file.hpp"
#include "tubula/io/files/parsing.hpp"
#include "tubula/io/files/text.hpp"

namespace tubula {

FrameTable::FrameTable(const std::filesystem::path& path) : path_(path) {
  for (TableRow& row : parse_table(path, lower_case(read_text(path))).rows) {
    const std::size_t counter = std::ranges::find(columns_, "frame") - columns_.begin();
    if (counter == columns_.size()) {
      columns_ = row.cells;
      continue;
    }
    const Index frame = as_whole_number(row.cell(counter)).value_or(-1);
    if (frame < 0 || row.cells.size() != columns_.size()) {
      fail_at_line(
          path, row.line,
          fmt::format("is not a frame's number with {} more cells; mend or remove it", columns_.size() - 1));
    }
    if (!rows_.emplace(frame, std::move(row.cells)).second)
      fail_to_read(path, fmt::format("frame {} has two rows; keep one", frame));
  }
  if (!has_column("frame"))
    fail_to_read(path, "it has no column \"frame\"; give a motion.csv or a poses.csv");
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
