#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cli/options/analysis_output.hpp"
#include "cli/report.hpp"
#include "cli/session.hpp"
#include "tubula/pipeline/results/results.hpp"

namespace tubula::cli {

/// What `analyze` or `graph` does to each of its inputs.
struct Job {
  std::vector<std::filesystem::path> inputs;
  std::filesystem::path output;
  std::string within;  ///< The path of a mask, in which {name} and {dir} stand for the input's.
  bool resume = false;
  ReportOption report;
  std::string options;                ///< The command, and its own options that bear on a result.
  std::vector<std::string> settings;  ///< The names of those options.
  PointLists roots;
  bool takes_graphs = false;  ///< Whether an input may be a graph.json, which is measured again.
  double nanoseconds_per_voxel = 0;
  std::function<Analysis(const Context&, const MaskedImage&)> analyze;

  bool is_graph(const std::filesystem::path& input) const;
  /// What takes the place of reading, and of `analyze`, for such an input.
  Analysis read_saved(const Session& session, const std::filesystem::path& input,
                      const ResultFolder& folder) const;
  Analysis measure_saved(const Context& context, Analysis saved) const;

  /// Empty if there is no mask.
  std::filesystem::path mask_for(const std::filesystem::path& input) const;
};

/// Absolute, and without dots or a final slash. Links are not followed, since their names are the user's.
std::filesystem::path full_path(const std::filesystem::path& path);

/// The name of a file or folder without the extension of an image or a graph.
std::string stem_of(const std::filesystem::path& input);

/// The folder of one input's results, and what an earlier run left in it.
class Destination {
 public:
  Destination(std::filesystem::path input, std::filesystem::path folder);

  const std::filesystem::path& input() const { return input_; }
  const std::filesystem::path& folder() const { return folder_; }
  /// Of the earlier run. Empty if there is none.
  const Report& summary() const { return summary_; }

  /// Whether the earlier run had this input's path.
  bool is_own() const;
  /// Whether it had another path, and other content or options too, so that the input has not just moved.
  bool is_anothers(const Session& session, const Job& job) const;

  /// Reads the whole input.
  Source source(const Session& session, const Job& job) const;
  /// Whether the earlier run had the same content and options, and all its files are there.
  bool is_done(const Session& session, const Job& job) const;
  /// Throws if the folder may not be written. --resume replaces an input's own results, and no others.
  std::unique_ptr<ResultFolder> open(const Session& session, const Job& job) const;

 private:
  std::string place() const;
  /// Empty if the summary names no source.
  std::string earlier_place() const;

  std::filesystem::path input_;
  std::filesystem::path folder_;
  Report summary_;
};

/// Writes one input's results straight into the output folder, or runs a cohort. The slices of one DICOM
/// series are one input.
Report run_job(const Session& session, Job job);

}  // namespace tubula::cli
