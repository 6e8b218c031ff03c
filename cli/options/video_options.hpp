#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "cli/options/arguments.hpp"
#include "tubula/io/video.hpp"
#include "tubula/pipeline/jobs/session.hpp"

namespace tubula::cli {

/// VIDEO, and the options that say how to read it: --camera, --crop, --fps, --max-frames and --live.
class VideoOptions {
 public:
  void declare(Arguments& arguments);

  const std::filesystem::path& path() const { return path_; }
  bool is_calibrated() const { return !camera_.empty(); }

  VideoReader open(const Session& session) const;
  /// Another reader of the same frames. What cannot be read twice is a usage error that asks for --camera.
  VideoReader reopen(const VideoFormat& format) const;
  /// Once all is ready: a file that has been playing live during the preparations starts anew.
  void rewind(VideoReader& reader) const;
  /// Reads the next frame. A live video also ends when the user interrupts it.
  bool read(VideoReader& reader, VideoFrame& frame) const;
  /// Prints a row of a live video's table.
  void show(const std::string& row) const;

  /// The camera of the frames that the reader hands out, with the crop and any change of size applied.
  /// Without --camera it assumes a field of view, and says so.
  Camera camera(const Session& session, const VideoFormat& format) const;

 private:
  std::filesystem::path path_;
  std::filesystem::path camera_;
  std::vector<Index> crop_;
  std::optional<double> frame_rate_;
  std::optional<Index> max_frames_;
  bool is_live_ = false;
};

/// The numbers that --crop would take for the frames that a reader hands out.
inline std::vector<Index> crop_of(const VideoFormat& format) {
  return {format.crop.x, format.crop.y, format.crop.width, format.crop.height};
}

}  // namespace tubula::cli
