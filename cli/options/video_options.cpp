#include "cli/options/video_options.hpp"

#include <fmt/format.h>

#include "tubula/core/message.hpp"
#include "tubula/io/camera_io.hpp"

namespace tubula::cli {

void VideoOptions::declare(Arguments& arguments, Calibration calibration) {
  arguments.path({"VIDEO", "", "A video file, a capture device, or a folder of frames"}, path_);
  arguments
      .path({"--camera", "FILE", "The calibration: Tubula's JSON, or OpenCV's YAML, XML or JSON"}, camera_)
      .required = calibration == Calibration::required;
  arguments.numbers({"--crop", "X,Y,WIDTH,HEIGHT", "The part of each frame that holds the scope's picture"},
                    crop_, kNotNegative, {4});
  arguments.number({"--fps", "RATE", "Frames a second, in place of the video's own times; a folder has 25"},
                   frame_rate_, {0.001, 10000});
  arguments.number({"--max-frames", "N", "Stop after this many frames"}, max_frames_, {1});
}

VideoReader VideoOptions::open(const Session& session) const {
  VideoReadOptions options{.frame_rate = frame_rate_, .max_frames = max_frames_};
  if (!crop_.empty()) options.crop = {crop_[0], crop_[1], crop_[2], crop_[3]};
  options.notice = [&session](const std::string& message) { session.note(message); };
  VideoReader reader(path_, options);
  if (reader.format().live && !max_frames_)
    throw usage_error("{} never ends, and results are written at the end; add <max_frames>", path_.string());
  return reader;
}

Camera VideoOptions::camera(const Session& session, const VideoFormat& format) const {
  if (!is_calibrated()) {
    // The middle of a bronchoscope's 120 degrees is magnified like that of a pinhole with 90.
    constexpr double kAssumedDegrees = 90;
    session.note(
        fmt::format("without --camera a field of view of {} degrees is assumed, so millimetres are "
                    "approximate",
                    kAssumedDegrees));
    return Camera::with_field_of_view(format.width, format.height, kAssumedDegrees);
  }
  const Camera calibration = read_camera(camera_);
  try {
    const Camera fitted = fit_camera(calibration, format);
    if (fitted.fx != calibration.fx) {
      session.note(fmt::format("{} was calibrated on {}x{} pixels, and is scaled by {:.3g}", camera_.string(),
                               calibration.width, calibration.height, fitted.fx / calibration.fx));
    }
    return fitted;
  } catch (const Error& error) {
    throw Error(error.kind(),
                fmt::format("cannot use {} for {}: {}", camera_.string(), path_.string(), error.what()));
  }
}

}  // namespace tubula::cli
