#pragma once

// The options that several commands have: labels of a mask, seeds, and the report.

#include <vector>

#include "cli/options/arguments.hpp"
#include "tubula/core/vector.hpp"
#include "tubula/pipeline/jobs/job.hpp"
#include "tubula/pipeline/jobs/session.hpp"
#include "tubula/pipeline/masks/given_mask.hpp"

namespace tubula::cli {

/// --label, which picks parts of a mask by their values or names.
class LabelOption {
 public:
  /// `mask` is what the help calls the mask.
  void declare(Arguments& arguments, const std::string& mask);
  const std::vector<Index>& labels() const { return labels_; }
  const std::vector<std::string>& names() const { return names_; }
  /// The values, and those that the names have among `known`.
  std::vector<Index> picked(const LabelNames& known) const;

 private:
  std::vector<Index> labels_;
  std::vector<std::string> names_;
};

/// An image that is not zero where a host mask is set. What the user should know is printed.
Image set_voxels_of(const Session& session, const Image& mask, MaskRole role,
                    const std::vector<Index>& labels = {});

/// The same for the mask of any shape in a file.
Image read_mask(const Session& session, const std::filesystem::path& path, const LabelOption& labels);

/// The graph.json of a result folder, or the path itself. The session spares it and the files beside it.
std::filesystem::path graph_of_result(const Session& session, const std::filesystem::path& path);

/// The options by which a user points at places in an image. Each may be repeated, and several points may
/// follow one option.
struct SeedOptions : GivenSeeds {
  void declare(Arguments& arguments);
};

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
