#pragma once

#include <array>
#include <chrono>

#include "tubula/pipeline/jobs/job.hpp"

namespace tubula {

/// cohort.csv and index.html: a row for each input, which is pending until it is done or has failed.
class CohortTable {
 public:
  static constexpr const char* kFileName = "cohort.csv";
  static constexpr const char* kIndexName = "index.html";

  /// Those of the two that Tubula wrote in `folder`.
  static FileNames files_in(const std::filesystem::path& folder);
  /// Throws if the job's table may not be written.
  static OutputFolder open(const Job& job, const Inputs& inputs);

  /// The job and the destinations must outlive it.
  CohortTable(const Job& job, const std::vector<Destination>& destinations, Inputs inputs);

  void set_done(std::size_t row, const Report& summary);
  void set_failed(std::size_t row, const std::string& error);

  void write();
  /// Skips a write where a long table would otherwise take a noticeable share of the run.
  void write_if_due();

 private:
  void set(std::size_t row, const std::string& status, const std::string& error, const Report& summary);

  const Job& job_;
  const std::vector<Destination>& destinations_;
  Inputs inputs_;
  /// The cells of a row, in the order of the table. Those of an anatomy are left out unless some row has any.
  struct Row {
    std::string measures;
    std::vector<std::string> anatomies;
    std::string remarks;
  };
  std::vector<Row> rows_;
  std::vector<bool> has_anatomy_;
  std::vector<std::string> index_entries_;
  std::chrono::steady_clock::time_point due_;
};

}  // namespace tubula
