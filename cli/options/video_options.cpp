#include "cli/options/video_options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/terminal.hpp"
#include "tubula/core/message.hpp"
#include "tubula/io/camera_io.hpp"

namespace tubula::cli {

void VideoOptions::declare(Arguments& arguments) {
  arguments.path({"VIDEO", "", "A video file, a capture device, or a folder of frames"}, path_);
  arguments.path({"--camera", "FILE", "The calibration: Tubula's JSON, or OpenCV's YAML, XML or JSON"},
                 camera_);
  arguments.numbers(
      {"--crop", "X,Y,WIDTH,HEIGHT", "The scope's picture in each frame; by default it is found"}, crop_,
      kNotNegative, {4});
  arguments.number({"--fps", "RATE", "Frames a second, in place of the video's own times; a folder has 25"},
                   frame_rate_, {0.001, 10000});
  arguments.number({"--max-frames", "N", "Stop after this many frames"}, max_frames_, {1});
  arguments.flag(
      "--live",
      "Drop frames when late, and print rows as they come, until Ctrl-C; VIDEO may be a stream's address",
      is_live_);
}

VideoReader VideoOptions::open(const Session& session) const {
  VideoReadOptions options{
      .frame_rate = frame_rate_, .max_frames = max_frames_, .find_picture = true, .live = is_live_};
  if (!crop_.empty()) options.crop = {crop_[0], crop_[1], crop_[2], crop_[3]};
  options.notice = [&session](const std::string& message) { session.note(message); };
  VideoReader reader(path_, options);
  if (std::error_code ignored;
      std::filesystem::is_character_file(path_, ignored) && !max_frames_ && !is_live_)
    throw usage_error("{} never ends; add <live> or <max_frames>", path_.string());
  if (const VideoFormat& format = reader.format();
      crop_.empty() && format.width * format.height < format.full_width * format.full_height) {
    session.note(fmt::format("found the scope's picture at {}; if that is wrong, give --crop",
                             fmt::join(crop_of(format), ",")));
  }
  return reader;
}

VideoReader VideoOptions::reopen(const VideoFormat& format) const {
  if (format.live || is_live_)
    throw usage_error("the lens can be fitted only to a recording, which is read twice; give <camera>");
  return VideoReader(path_, {.crop = format.crop, .max_frames = max_frames_});
}

void VideoOptions::rewind(VideoReader& reader) const {
  if (std::error_code ignored; !is_live_ || !std::filesystem::is_regular_file(path_, ignored)) return;
  reader = VideoReader(
      path_,
      {.crop = reader.format().crop, .frame_rate = frame_rate_, .max_frames = max_frames_, .live = true});
}

bool VideoOptions::read(VideoReader& reader, VideoFrame& frame) const {
  constexpr std::chrono::milliseconds kPatience{100};
  if (is_live_) finish_when_interrupted();
  while (!is_asked_to_finish()) {
    if (reader.wait(kPatience)) return reader.read(frame);
  }
  return false;
}

void VideoOptions::show(const std::string& row) const {
  if (is_live_) print_row(row);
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
