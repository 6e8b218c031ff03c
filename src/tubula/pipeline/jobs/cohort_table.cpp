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

/// The name and the path of each.
const std::vector<std::pair<std::string, std::string>>& retina_columns() {
  static const auto columns = [] {
    const auto fields = retina_summary({}, {});
    std::vector<std::pair<std::string, std::string>> all;
    for (const auto& field : fields.items()) {
      const std::string& key = field.key();
      if (key == "disc" || key == "fovea") {
        all.insert(all.end(), {{key + "_x", "/retina/" + key + "/0"}, {key + "_y", "/retina/" + key + "/1"}});
      } else {
        all.emplace_back(key, "/retina/" + key);
      }
    }
    return all;
  }();
  return columns;
}

/// The paths in summary.json of the liver's, the lung's and the airways' figures.
const std::array<std::vector<std::string>, 3>& organ_columns() {
  static const auto columns = [] {
    const auto paths = [](const char* key, const nlohmann::ordered_json& fields) {
      const auto flat = fields.flatten();
      std::vector<std::string> all;
      for (const auto& field : flat.items()) all.push_back(key + field.key());
      return all;
    };
    return std::array{paths("/liver", liver_summary({}, {})), paths("/lung", lung_summary({})),
                      paths("/airway", airway_summary({}, {}))};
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

std::string retina_cells(const Report& summary) {
  std::string text;
  for (const auto& [name, path] : retina_columns()) {
    const std::string value = summary.field(path);
    // A disc at the edge can have a negative place.
    const bool is_place = name.ends_with("_x") || name.ends_with("_y");
    text +=
        ',' + (value == "true"                                                             ? "1"
               : value == "false"                                                          ? "0"
               : is_place && value.find_first_not_of("-.0123456789e") == std::string::npos ? value
                                                                                           : csv_cell(value));
  }
  return text;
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
  has_retina_ = has_retina_ || !gradable.empty();
  rows_[row] = {csv_cell(destination.input()) + ',' + csv_cell(destination.folder().filename()) + ',' +
                    status + ',' + csv_cell(error) + cells_of(kKindColumns, summary) +
                    cells_of(kMeasureColumns, gradable == "false" ? Report() : summary),
                gradable.empty() ? std::string(retina_columns().size(), ',') : retina_cells(summary),
                {},
                cells_of(kRemarkColumns, summary)};
  for (std::size_t organ = 0; organ < has_organ_.size(); ++organ) {
    std::string& cells = rows_[row].organs[organ];
    for (const std::string& path : organ_columns()[organ]) cells += ',' + csv_cell(summary.field(path));
    has_organ_[organ] = has_organ_[organ] || cells.size() > organ_columns()[organ].size();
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
  for (const auto& column : retina_columns()) text += has_retina_ ? ',' + column.first : "";
  for (std::size_t organ = 0; organ < has_organ_.size(); ++organ) {
    for (std::string path : organ_columns()[organ]) {
      std::ranges::replace(path, '/', '_');
      if (has_organ_[organ]) text += ',' + path.substr(1);
    }
  }
  text += names_of(kRemarkColumns) + '\n';
  for (const Row& row : rows_) {
    text.append(row.measures).append(has_retina_ ? row.retina : "");
    for (std::size_t organ = 0; organ < has_organ_.size(); ++organ)
      text += has_organ_[organ] ? row.organs[organ] : "";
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
