#pragma once

// The jobs on one file that compute nothing, and the image file that any job writes.

#include <filesystem>

#include "tubula/io/export_formats.hpp"
#include "tubula/io/files/output_folder.hpp"
#include "tubula/pipeline/jobs/report.hpp"
#include "tubula/pipeline/jobs/session.hpp"

namespace tubula {

/// An image's format, geometry and values. A folder of several DICOM series gets a list of them, and nothing
/// more unless one is picked or obvious.
Report describe_image(const Session& session, const std::filesystem::path& path);

/// Writes a graph as .vtp, .mrk.json, .swc or .graphml. `roots` are for SWC, which cuts every loop and
/// crossing.
SwcCuts export_graph(const Graph& graph, const std::filesystem::path& path, const std::vector<Vec3>& roots);

/// Writes an image, a mask or a graph.json in the format that `target` names. `roots` are for SWC.
Report convert_file(const Session& session, const std::filesystem::path& source,
                    const std::filesystem::path& target, const PointLists& roots = {});

/// An image file that a job will write. Construct it before the work, which checks its name and place.
class ImageOutput {
 public:
  ImageOutput(const Session& session, std::filesystem::path path);

  /// Throws now what writing such an image would throw after the work.
  void check_holds(const Geometry& geometry, PixelType type, int channels = 1) const;

  void stage(const Image& host_image);
  void stage_mask(const Image& host_mask);
  /// Moves the staged file into place, and says so.
  void commit();

 private:
  void stage_with(void (*write)(const Image&, const std::filesystem::path&), const Image& image);

  const Session& session_;
  std::filesystem::path path_;
  OutputFolder folder_;
  bool loses_geometry_ = false;
};

}  // namespace tubula
