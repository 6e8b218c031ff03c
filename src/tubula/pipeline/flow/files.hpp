#pragma once

// The files of flow models and of surfaces.

#include "tubula/io/files/output_folder.hpp"
#include "tubula/pipeline/flow.hpp"
#include "tubula/pipeline/jobs/report.hpp"
#include "tubula/pipeline/surfaces.hpp"

namespace tubula {

std::string flow_csv(const FlowModel& model);
std::string faces_csv(const FlowModel& model);
/// The input of svZeroDSolver, in cm, g and s.
std::string solver_json(const FlowModel& model);
Report report_of(const FlowModel& model);

/// The files in `folder` that belong to a flow model. Others of the same names do not.
FileNames model_files_in(const std::filesystem::path& folder);

/// A folder in which only the files of an earlier model are ever replaced or removed.
class ModelFolder : public OutputFolder {
 public:
  ModelFolder(const std::filesystem::path& folder, bool with_surface, Overwrite overwrite,
              const Inputs& inputs = {});

  /// Writes every file, and commits.
  void write(const FlowModel& model);
};

/// Writes the surface of each label beside `path`, with the label after its stem, all or none. Only surfaces
/// that Tubula wrote are replaced. Returns their paths.
std::vector<std::filesystem::path> write_each_label(const Surfaces& surfaces,
                                                    const std::filesystem::path& path, Overwrite overwrite,
                                                    const Inputs& inputs);

}  // namespace tubula
