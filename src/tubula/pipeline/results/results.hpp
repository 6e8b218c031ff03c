#pragma once

#include <string>
#include <vector>

#include "tubula/io/files/output_folder.hpp"
#include "tubula/pipeline/ridges.hpp"

namespace tubula {

inline constexpr const char* kGraphName = "graph.json";
inline constexpr const char* kReportName = "report.html";
inline constexpr const char* kRidgePointsName = "ridge_points.csv";
inline constexpr const char* kClassicRidgesName = "ridges.nii.gz";

/// The files that a result folder may hold.
std::vector<std::string> result_names();

const char* mask_name(int dimension);

/// The files in `folder` that belong to a result, or to what is left of one. Others of the same names do not.
FileNames result_files_in(const std::filesystem::path& folder);

/// The folder for `write_results`, in which only the files of an earlier result are ever replaced or removed.
/// A mask's name depends on the image, so `check` it once that is read.
class ResultFolder : public OutputFolder {
 public:
  ResultFolder(const std::filesystem::path& folder, bool with_report, Overwrite overwrite,
               const Inputs& inputs = {});

 private:
  ResultFolder(const std::filesystem::path& folder, bool with_report, Overwrite overwrite,
               const Inputs& inputs, const FileNames& earlier);
};

/// What a result was made from, by which a later run can tell that it is done.
struct Source {
  std::string place;  ///< A short checksum of the way from the result folder to it, which may name a patient.
  std::string fingerprint;  ///< Of its content and the options.
};

struct ReportRequest {
  bool wanted = true;
  std::string title;
};

/// The text of summary.json.
std::string summary_of(const Analysis& analysis, const std::optional<Source>& source = {});

/// Writes every file, and commits the folder, which removes the rest of an earlier result.
void write_results(const Analysis& analysis, ResultFolder& folder, const ReportRequest& report = {},
                   const std::optional<Source>& source = {});

/// A CSV table with a row per point.
void write_ridge_points(const Ridges& ridges, const std::filesystem::path& path);

}  // namespace tubula
