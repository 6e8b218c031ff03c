#pragma once

#include <filesystem>

#include "cli/options/arguments.hpp"
#include "cli/report.hpp"
#include "cli/session.hpp"
#include "tubula/pipeline/results/results.hpp"

namespace tubula::cli {

/// Points as they were typed, with two numbers or three.
using PointLists = std::vector<std::vector<double>>;

/// Throws a usage error, which names the option, if one has too few numbers for the graph.
std::vector<Vec3> points_in(const Graph& graph, std::string_view option, const PointLists& lists);

/// --no-report, and the report that it leaves wanted or not.
class ReportOption {
 public:
  void declare(Arguments& arguments);
  bool wanted() const { return !skipped_; }
  /// Its title is the name of the input's file, and never of a folder, which is often a patient's.
  ReportRequest for_input(const std::filesystem::path& input) const;

 private:
  bool skipped_ = false;
};

/// Writes a result folder, says so with the analysis's warnings, and returns its summary. `label` starts each
/// message.
Report deliver(const Session& session, const Analysis& analysis, ResultFolder& folder,
               const std::filesystem::path& path, const ReportRequest& report = {},
               const std::optional<Source>& source = {}, const std::string& label = "");

}  // namespace tubula::cli
