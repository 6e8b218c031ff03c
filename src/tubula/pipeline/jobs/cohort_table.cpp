#include "tubula/pipeline/jobs/cohort_table.hpp"

#include <array>

#include "tubula/io/files/file.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/report/report.hpp"

namespace tubula {
namespace {

constexpr const char* kFirstColumns = "input,folder,status,error";

/// Fields of summary.json, each named by the last part of its path.
constexpr std::array<std::string_view, 19> kSummaryColumns{"/settings/preset",
                                                           "/dimension",
                                                           "/units",
                                                           "/branches",
                                                           "/junctions",
                                                           "/crossings",
                                                           "/ends",
                                                           "/components",
                                                           "/loops",
                                                           "/total_length",
                                                           "/total_volume",
                                                           "/mean_diameter",
                                                           "/mean_tortuosity",
                                                           "/examined",
                                                           "/density",
                                                           "/length_density",
                                                           "/fractal_dimension",
                                                           "/device",
                                                           "/warnings"};

constexpr int kPauseInWrites = 20;

}  // namespace

FileNames CohortTable::files_in(const std::filesystem::path& folder) {
  FileNames names;
  // A table to which someone has added columns is theirs.
  const std::string table = start_of(folder / kFileName);
  if (table.starts_with(kFirstColumns) && table.substr(0, table.find_first_of("\r\n")).ends_with(",warnings"))
    names.insert(kFileName);
  if (start_of(folder / kIndexName).find("<title>Tubula cohort</title>") != std::string::npos)
    names.insert(kIndexName);
  return names;
}

OutputFolder CohortTable::open(const Job& job, const Inputs& inputs) {
  std::vector<std::string> names{kFileName};
  if (job.report) names.emplace_back(kIndexName);
  return {job.output, names, Overwrite::allow, {inputs, files_in(job.output)}};
}

CohortTable::CohortTable(const Job& job, const std::vector<Destination>& destinations, Inputs inputs)
    : job_(job),
      destinations_(destinations),
      inputs_(std::move(inputs)),
      rows_(destinations.size()),
      index_entries_(destinations.size()) {
  for (std::size_t row = 0; row < rows_.size(); ++row) set(row, "pending", "", {});
}

void CohortTable::set_done(std::size_t row, const Report& summary) {
  set(row, "done", "", summary);
}

void CohortTable::set_failed(std::size_t row, const std::string& error) {
  set(row, "failed", error, {});
}

void CohortTable::set(std::size_t row, const std::string& status, const std::string& error,
                      const Report& summary) {
  const Destination& destination = destinations_[row];
  std::string& text = rows_[row];
  text = csv_cell(destination.input()) + ',' + csv_cell(destination.folder().filename()) + ',' + status +
         ',' + csv_cell(error);
  // No number here is negative, so none is taken for a formula.
  for (const std::string_view column : kSummaryColumns) text += ',' + csv_cell(summary.field(column));
  text += '\n';
  index_entries_[row] = cohort_entry({.input = destination.input(),
                                      .folder = destination.folder().filename(),
                                      .status = status,
                                      .error = error,
                                      .summary = summary.json()});
}

void CohortTable::write() {
  const auto start = std::chrono::steady_clock::now();
  std::string text = kFirstColumns;
  for (const std::string_view column : kSummaryColumns) (text += ',') += column.substr(column.rfind('/') + 1);
  text += '\n';
  for (const std::string& row : rows_) text += row;
  OutputFolder folder = open(job_, inputs_);
  write_file(folder.stage(kFileName), {text});
  if (job_.report) {
    write_file(folder.stage(kIndexName), {cohort_page(index_entries_)});
  } else {
    folder.drop(kIndexName);
  }
  folder.commit();
  due_ = start + (std::chrono::steady_clock::now() - start) * kPauseInWrites;
}

void CohortTable::write_if_due() {
  constexpr std::size_t kShortTable = 1000;
  if (rows_.size() <= kShortTable || std::chrono::steady_clock::now() >= due_) write();
}

}  // namespace tubula
