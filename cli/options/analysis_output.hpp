#pragma once

#include "cli/options/arguments.hpp"
#include "tubula/pipeline/jobs/job.hpp"

namespace tubula::cli {

/// --no-report, and the report that it leaves wanted or not.
class ReportOption {
 public:
  void declare(Arguments& arguments) { arguments.flag("--no-report", "Do not write report.html", skipped_); }
  bool wanted() const { return !skipped_; }
  ReportRequest for_input(const std::filesystem::path& input) const { return report_for(input, wanted()); }

 private:
  bool skipped_ = false;
};

}  // namespace tubula::cli
