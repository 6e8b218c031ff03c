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

  VideoFormat format;  ///< Without `crop`, `width` and `height`.
};

std::unique_ptr<VideoSource> open_frame_folder(const std::filesystem::path& folder,
                                               const VideoReadOptions& options);
std::unique_ptr<VideoSource> open_video_file(const std::filesystem::path& path,
                                             const VideoReadOptions& options);

}  // namespace tubula
