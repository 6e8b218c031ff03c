#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tubula/compute/context.hpp"
#include "tubula/core/graph.hpp"
#include "tubula/io/files/output_folder.hpp"
#include "tubula/pipeline/analyze.hpp"
#include "tubula/pipeline/ridges.hpp"

namespace tubula {

inline constexpr const char* kGraphName = "graph.json";
inline constexpr const char* kReportName = "report.html";
inline constexpr const char* kLabelsName = "labels.png";
inline constexpr const char* kOrganName = "organ.nii.gz";
inline constexpr const char* kRidgePointsName = "ridge_points.csv";
inline constexpr const char* kClassicRidgesName = "ridges.nii.gz";

/// The files that a result folder may hold, whatever its anatomy.
std::vector<std::string> result_names();

const char* mask_name(int dimension);

/// Those that only some anatomies have. A summary lists its own, under `extra_files`.
inline constexpr std::array kExtraNames{kOrganName, "labels.nii.gz", "territories.nii.gz", "territories.csv",
                                        "generations.csv"};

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

/// Writes every file, and commits the folder, which removes the rest of an earlier result. Returns
/// `summary_of`.
std::string write_results(const Analysis& analysis, ResultFolder& folder, const ReportRequest& report = {},
                          const std::optional<Source>& source = {});

/// A CSV table with a row per point.
void write_ridge_points(const Ridges& ridges, const std::filesystem::path& path);

/// The files beside a graph that `read_result` may take something from.
std::vector<std::filesystem::path> files_beside_graph(const std::filesystem::path& graph);

/// A graph.json, or that of a folder, with what is still true of the result that it lies in. It has no
/// measures yet.
Analysis read_result(const std::filesystem::path& path);

/// Gives it those, and the pictures that it lacks. Any `roots` replace the graph's.
Analysis measure_again(const Context& context, Analysis analysis, const std::vector<Vec3>& roots);

/// A uint8 host mask of `before`, made to fit `after`. It loses the voxels that are nearer to the wall of a
/// vessel that is gone than to one that is left, and gains a tube wherever a gap was bridged.
Image edited_mask(const Context& context, const Image& mask, const Graph& before, const Graph& after);

}  // namespace tubula
