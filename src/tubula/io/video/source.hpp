#pragma once

#include "tubula/io/video.hpp"

namespace tubula {

/// The rate of a video that states none.
inline constexpr double kUsualFrameRate = 25;

/// Where a `VideoReader` gets its frames, whole and with their own times.
class VideoSource {
 public:
  virtual ~VideoSource() = default;

  /// Fills in the next frame, whose size is in `format`, or returns false at the end.
  virtual bool read(std::uint8_t* pixels, double& time_s) = 0;

  /// As `VideoReader::wait`.
  virtual bool wait(std::chrono::milliseconds /*patience*/) { return true; }
  /// Makes a `read` on another thread end soon, and all later ones.
  virtual void hang_up() {}

  VideoFormat format;                     ///< Without `crop`, `width` and `height`.
  std::optional<PictureCrop> found_crop;  ///< The scope's, if it was sought and found.
  Index dropped = 0;                      ///< The frames that `read` has passed over.
};

std::unique_ptr<VideoSource> open_frame_folder(const std::filesystem::path& folder,
                                               const VideoReadOptions& options);
std::unique_ptr<VideoSource> open_video_file(const std::filesystem::path& path,
                                             const VideoReadOptions& options);

/// Whether a live video of this name is a stream on a network, such as rtsp://host/scope.
bool is_stream_address(const std::filesystem::path& name);

/// What becomes of the frames that were searched for the scope's picture, but for the last.
enum class Searched { kept, dropped };

std::unique_ptr<VideoSource> with_picture_found(std::unique_ptr<VideoSource> source, Searched searched);

/// A source that never lags behind: it gives the newest frame of `source`.
std::unique_ptr<VideoSource> newest_frames_of(std::unique_ptr<VideoSource> source);

}  // namespace tubula
