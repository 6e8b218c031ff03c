#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "tubula/pipeline/jobs/report.hpp"
#include "tubula/pipeline/jobs/session.hpp"
#include "tubula/pipeline/results/results.hpp"

namespace tubula {

/// What `analyze` or `graph` does to each of its inputs.
struct Job {
  enum class Stage { analyze, graph };

  Stage stage = Stage::analyze;
  std::vector<std::filesystem::path> inputs;  ///< Those of `graph` may be graphs, which are measured again.
  std::filesystem::path output;
  bool resume = false;
  bool report = true;
  /// Its masks and points stay empty, since they are made for each input of the four members below. `graph`
  /// takes only its labelling.
  AnalyzeOptions options;
  /// Further labels to pick, whose numbers may differ from input to input.
  std::vector<std::string> picked_names;
  /// Paths, in which {name} and {dir} stand for each input's.
  std::filesystem::path within;
  std::filesystem::path mask;
  GivenSeeds seeds;
  PointLists roots;

  /// Checks the options, makes one input of the slices of a DICOM series, and has the session spare all files
  /// that will be read.
  void prepare(const Session& session);

  /// Empty if there is no mask.
  std::filesystem::path mask_for(const std::filesystem::path& input) const;
  double nanoseconds_per_voxel() const;

  /// An image, or else a graph.
  struct Input {
    MaskedImage scan;
    std::optional<Analysis> saved;
  };
  /// It also checks that `folder` can take the mask. With `starts_gpu`, one that is wanted starts meanwhile.
  Input read(const Session& session, const std::filesystem::path& input, const ResultFolder& folder,
             bool starts_gpu) const;
  Analysis compute(const Session& session, const Context& context, Input input) const;
};

/// Its title is the name of the input's file, and never of a folder, which is often a patient's.
ReportRequest report_for(const std::filesystem::path& input, bool wanted);

/// Writes a result folder, says so with the analysis's warnings, and returns its summary. `label` starts each
/// message. The reader's `notices` become the first of its warnings, and are not told again.
Report deliver(const Session& session, Analysis analysis, const std::vector<std::string>& notices,
               ResultFolder& folder, const std::filesystem::path& path, const ReportRequest& report = {},
               const std::optional<Source>& source = {}, const std::string& label = "");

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
  /// Throws if the folder may not be written. Resuming replaces an input's own results, and no others.
  std::unique_ptr<ResultFolder> open(const Session& session, const Job& job) const;

 private:
  std::string place() const;
  /// Empty if the summary names no source.
  std::string earlier_place() const;

  std::filesystem::path input_;
  std::filesystem::path folder_;
  Report summary_;
};

/// Writes one input's results straight into the output folder, or runs a cohort, which ends with a
/// `CohortFailure` if any input failed.
Report run_job(const Session& session, Job job);

}  // namespace tubula
