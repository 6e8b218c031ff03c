#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "cli/options/arguments.hpp"
#include "tubula/io/video.hpp"
#include "tubula/pipeline/jobs/session.hpp"

namespace tubula::cli {

/// VIDEO, and the options that say how to read it: --camera, --crop, --fps and --max-frames.
class VideoOptions {
 public:
  enum class Calibration { optional, required };

  void declare(Arguments& arguments, Calibration calibration);

  const std::filesystem::path& path() const { return path_; }
  bool is_calibrated() const { return !camera_.empty(); }

  VideoReader open(const Session& session) const;

  /// The camera of the frames that the reader hands out, with the crop and any change of size applied.
  /// Without --camera it assumes a field of view, and says so.
  Camera camera(const Session& session, const VideoFormat& format) const;

 private:
  std::filesystem::path path_;
  std::filesystem::path camera_;
  std::vector<Index> crop_;
  std::optional<double> frame_rate_;
  std::optional<Index> max_frames_;
};

}  // namespace tubula::cli
