#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "tubula/core/camera.hpp"
#include "tubula/core/image.hpp"

namespace tubula {

struct VideoReadOptions {
  std::optional<PictureCrop> crop;
  /// Frames a second, in place of the video's own times. A folder has none, and is otherwise taken as 25.
  std::optional<double> frame_rate;
  std::optional<Index> max_frames;
  /// Told of files in a folder that are left out, and of faults that ffmpeg got past.
  std::function<void(const std::string&)> notice;
  /// Without a `crop`: whether to crop to the scope's picture, which is sought in the first few hundred
  /// frames.
  bool find_picture = false;
  /// Whether `read` gives the newest frame, and drops those that it has missed. The path may then be a pipe
  /// or the address of a stream too, and a file plays at its own speed. `notice` is called on another thread.
  bool live = false;
};

struct VideoFrame {
  Image picture;      ///< 2D uint8 on the host, RGB or grey.
  Index number = 0;   ///< From 0, counting the frames that were dropped.
  double time_s = 0;  ///< Since the first frame.
};

/// What is known of a video once it is open.
struct VideoFormat {
  Index width = 0;  ///< Of the frames that are handed out.
  Index height = 0;
  int channels = 3;      ///< 1 for a folder of grey pictures.
  Index full_width = 0;  ///< Before the crop.
  Index full_height = 0;
  PictureCrop crop;
  double frame_rate = 0;       ///< On average.
  Index expected_frames = 0;   ///< Exact for a folder, a guess for a file, and 0 if unknown.
  bool live = false;           ///< Whether it is a device, a pipe or a stream, which need have no end.
  bool is_crop_found = false;  ///< And not given.
};

/// The frames of a folder of pictures, in natural order, or of a video file or capture device, which the
/// ffmpeg program decodes. Each stored frame comes once, and upright.
class VideoReader {
 public:
  explicit VideoReader(const std::filesystem::path& path, const VideoReadOptions& options = {});
  VideoReader(VideoReader&&) noexcept;
  VideoReader& operator=(VideoReader&&) noexcept;
  ~VideoReader();

  const VideoFormat& format() const;

  /// Reads the next frame, or returns false at the end. If `frame.picture` has the right size already, its
  /// pixels are overwritten, in every copy of it too. A damaged video is an input error.
  bool read(VideoFrame& frame);

  /// Returns whether `read` has a frame or the end to tell. Only a live reader waits, and for so long at
  /// most.
  bool wait(std::chrono::milliseconds patience);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The camera of the frames that a reader hands out. `calibration` may be of the whole frame or of the crop,
/// at any scale; if both fit, an exact size wins, and then the whole frame. Otherwise it is an input error.
Camera fit_camera(const Camera& calibration, const VideoFormat& format);

/// Writes a video that appears whole or not at all: H.264 through the ffmpeg program if `path` ends in .mp4,
/// or a folder of numbered PNG files if it has no extension.
class VideoWriter {
 public:
  /// Checks at once that the video can be written. Construct it before the work.
  VideoWriter(const std::filesystem::path& path, double frame_rate, bool overwrite);
  VideoWriter(VideoWriter&&) noexcept;
  VideoWriter& operator=(VideoWriter&&) noexcept;
  ~VideoWriter();

  /// Takes 2D uint8 host images of one size, RGB or grey. In an mp4 file an odd side grows by a black pixel.
  void write(const Image& picture);

  /// Ends the video and moves it into place. Without this nothing stays behind.
  void commit();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Whether the ffmpeg program is installed. Without it only folders of frames are read and written.
bool has_ffmpeg();

}  // namespace tubula
