#include "tubula/pipeline/jobs/cohort_table.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <span>

#include "tubula/io/files/file.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/pipeline/results/anatomy.hpp"
#include "tubula/pipeline/results/retina_summary.hpp"
#include "tubula/report/report.hpp"

namespace tubula {
namespace {

constexpr const char* kFirstColumns = "input,folder,status,error";

// Fields of summary.json, each named by the last part of its path.
constexpr std::array kKindColumns{"/settings/preset", "/dimension", "/units"};
constexpr std::array kMeasureColumns{"/branches",       "/junctions",
                                     "/crossings",      "/ends",
                                     "/components",     "/loops",
                                     "/total_length",   "/total_volume",
                                     "/mean_diameter",  "/mean_tortuosity",
                                     "/examined",       "/density",
                                     "/length_density", "/fractal_dimension"};
constexpr std::array kRemarkColumns{"/device", "/warnings"};

struct AnatomyColumn {
  std::string name;
  std::string path;       ///< In summary.json.
  bool is_place = false;  ///< A disc at the edge can have a negative one.
};

/// Those of the retina, the liver, the lung and the airways.
const std::vector<std::vector<AnatomyColumn>>& anatomy_columns() {
  static const auto columns = [] {
    std::vector<std::vector<AnatomyColumn>> all(1);
    const auto retina = retina_summary({}, {});
    for (const auto& field : retina.items()) {
      const std::string& key = field.key();
      if (key == "disc" || key == "fovea") {
        all[0].insert(all[0].end(), {{key + "_x", "/retina/" + key + "/0", true},
                                     {key + "_y", "/retina/" + key + "/1", true}});
      } else {
        all[0].push_back({key, "/retina/" + key});
      }
    }
    for (const auto& [organ, fields] :
         {std::pair("liver", liver_summary({}, {})), std::pair("lung", lung_summary({})),
          std::pair("airway", airway_summary({}, {}))}) {
      std::vector<AnatomyColumn>& own = all.emplace_back();
      const auto flat = fields.flatten();
      for (const auto& field : flat.items()) {
        own.push_back({organ + field.key(), '/' + (organ + field.key())});
        std::ranges::replace(own.back().name, '/', '_');
      }
    }
    return all;
  }();
  return columns;
}

std::string names_of(std::span<const char* const> columns) {
  std::string text;
  for (const std::string_view column : columns) (text += ',') += column.substr(column.rfind('/') + 1);
  return text;
}

/// No number here is negative, so none is taken for a formula.
std::string cells_of(std::span<const char* const> columns, const Report& summary) {
  std::string text;
  for (const char* column : columns) text += ',' + csv_cell(summary.field(column));
  return text;
}

std::string anatomy_cell(const AnatomyColumn& column, const Report& summary) {
  std::string value = summary.field(column.path);
  if (value == "true" || value == "false") return value == "true" ? "1" : "0";
  return column.is_place && value.find_first_not_of("-.0123456789e") == std::string::npos ? value
                                                                                          : csv_cell(value);
}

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
      has_anatomy_(anatomy_columns().size()),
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
  const std::string gradable = summary.field("/retina/gradable");

  rows_[row] = {csv_cell(destination.input()) + ',' + csv_cell(destination.folder().filename()) + ',' +
                    status + ',' + csv_cell(error) + cells_of(kKindColumns, summary) +
                    cells_of(kMeasureColumns, gradable == "false" ? Report() : summary),

                {},
                cells_of(kRemarkColumns, summary)};
  for (std::size_t anatomy = 0; anatomy < has_anatomy_.size(); ++anatomy) {
    std::string& cells = rows_[row].anatomies.emplace_back();
    for (const AnatomyColumn& column : anatomy_columns()[anatomy])
      cells += ',' + anatomy_cell(column, summary);
    if (cells.size() > anatomy_columns()[anatomy].size()) has_anatomy_[anatomy] = true;
  }
  index_entries_[row] = cohort_entry({.input = destination.input(),
                                      .folder = destination.folder().filename(),
                                      .status = status,
                                      .error = error,
                                      .summary = summary.json()});
}

void CohortTable::write() {
  const auto start = std::chrono::steady_clock::now();
  std::string text = kFirstColumns + names_of(kKindColumns) + names_of(kMeasureColumns);
  for (std::size_t anatomy = 0; anatomy < has_anatomy_.size(); ++anatomy) {
    for (const AnatomyColumn& column : anatomy_columns()[anatomy])
      text += has_anatomy_[anatomy] ? ',' + column.name : "";
  }
  text += names_of(kRemarkColumns) + '\n';
  for (const Row& row : rows_) {
    text += row.measures;
    for (std::size_t anatomy = 0; anatomy < has_anatomy_.size(); ++anatomy)
      text += has_anatomy_[anatomy] ? row.anatomies[anatomy] : "";
    text.append(row.remarks) += '\n';
  }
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
