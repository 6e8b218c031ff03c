#pragma once

#include <filesystem>

#include "tubula/io/files/output_folder.hpp"
#include "tubula/pipeline/jobs/session.hpp"

namespace tubula {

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
