#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tubula/core/vector.hpp"

namespace tubula {

/// A CSV file with a row per frame, such as motion.csv, also after a spreadsheet has saved it.
class FrameTable {
 public:
  explicit FrameTable(const std::filesystem::path& path);

  bool has_column(std::string_view name) const;
  /// In rising order.
  std::vector<Index> frames() const;

  /// Nothing if the frame has no row, or its cell is empty or "nan". A missing column is an input error.
  std::optional<double> number(Index frame, std::string_view column) const;

 private:
  std::filesystem::path path_;
  std::vector<std::string> columns_;
  std::map<Index, std::vector<std::string>> rows_;
};

}  // namespace tubula
