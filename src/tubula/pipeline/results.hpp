#pragma once

#include <string>
#include <vector>

#include "tubula/io/output_folder.hpp"
#include "tubula/pipeline/ridges.hpp"

namespace tubula {

inline constexpr const char* kReportName = "report.html";

/// The files that a result folder may hold.
std::vector<std::string> result_names();

/// What a result was made from, by which a later run can tell that it is done.
struct Source {
  std::string input;        ///< The way from the result folder to it.
  std::string fingerprint;  ///< Of its content and the options.
};

struct ReportRequest {
  bool wanted = true;
  std::string title;
};

/// The text of summary.json.
std::string summary_of(const Analysis& analysis, const std::optional<Source>& source = {});

/// Writes every file, and commits the folder. If no report is wanted, that of an earlier run is removed.
void write_results(const Analysis& analysis, OutputFolder& folder, const ReportRequest& report = {},
                   const std::optional<Source>& source = {});

/// A CSV table with a row per point.
void write_ridge_points(const Ridges& ridges, const std::filesystem::path& path);

}  // namespace tubula
