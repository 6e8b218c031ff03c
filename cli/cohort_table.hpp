#pragma once

#include <chrono>

#include "cli/job.hpp"

namespace tubula::cli {

/// cohort.csv: a row for each input, which is pending until it is done or has failed.
class CohortTable {
 public:
  static constexpr std::string_view kFileName = "cohort.csv";

  /// `destinations` must outlive it.
  CohortTable(const std::filesystem::path& folder, const std::vector<Destination>& destinations);

  void set_done(std::size_t row, const Report& summary);
  void set_failed(std::size_t row, const std::string& error);

  void write();
  /// Skips a write where a long table would otherwise take a noticeable share of the run.
  void write_if_due();

 private:
  void set(std::size_t row, const std::string& status, const std::string& error, const Report& summary);

  std::filesystem::path path_;
  const std::vector<Destination>& destinations_;
  std::vector<std::string> rows_;
  std::chrono::steady_clock::time_point due_;
};

}  // namespace tubula::cli
