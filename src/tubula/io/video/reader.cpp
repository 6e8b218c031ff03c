#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "tubula/core/error.hpp"
#include "tubula/core/message.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/video/source.hpp"

namespace tubula {
namespace {

bool lies_within(const PictureCrop& crop, Index width, Index height) {
  return crop.x >= 0 && crop.y >= 0 && crop.width > 0 && crop.height > 0 && crop.x <= width - crop.width &&
         crop.y <= height - crop.height;
}

bool can_hold(const Image& picture, const VideoFormat& format) {
  return !picture.empty() && picture.device() == Device::cpu && picture.type() == PixelType::uint8 &&
         picture.channels() == format.channels &&
         picture.geometry().size == Index3{format.width, format.height, 1};
}

/// To within 1%, as when a side was rounded to an even number.
bool has_shape(const Camera& camera, Index width, Index height) {
  return std::abs(camera.width * height - camera.height * width) * 100 <= camera.width * height;
}

/// Whether it was calibrated on a crop made by hand, which differs by a few pixels from the one that was
/// found.
bool is_of_like_crop(const Camera& camera, const VideoFormat& format) {
  const auto is_like = [](Index side, Index found) { return 20 * std::abs(side - found) <= found; };
  return format.is_crop_found && is_like(camera.width, format.width) &&
         is_like(camera.height, format.height) &&
         (camera.width != format.full_width || camera.height != format.full_height);
}

/// How far the camera's axis is from the middle of a picture, as a share of its sides.
double off_middle(const Camera& camera, Index width, Index height) {
  return std::max(std::abs(camera.cx / static_cast<double>(width) - 0.5),
                  std::abs(camera.cy / static_cast<double>(height) - 0.5));
}

/// Gives a calibration that states no size the one in whose middle its axis lies.
Camera with_likely_size(Camera camera, const VideoFormat& format) {
  constexpr double kFurthestOff = 0.12;
  // A crop is usually laid around the scope's picture, wherever that lies in the frame.
  const Camera shifted = camera.cropped(format.crop);
  const bool is_of_crop =
      off_middle(camera, format.width, format.height) < off_middle(shifted, format.width, format.height);
  if (off_middle(is_of_crop ? camera : shifted, format.width, format.height) > kFurthestOff) {
    throw Error(
        ErrorKind::input,
        fmt::format("it states no size, and its centre at {:.0f},{:.0f} is far from that of the {}x{} "
                    "frames; add image_width and image_height",
                    camera.cx, camera.cy, format.width, format.height));
  }
  camera.width = is_of_crop ? format.width : format.full_width;
  camera.height = is_of_crop ? format.height : format.full_height;
  return camera;
}

std::unique_ptr<VideoSource> open_source(const std::filesystem::path& path, const VideoReadOptions& options) {
  return std::filesystem::is_directory(path) ? open_frame_folder(path, options)
                                             : open_video_file(path, options);
}

}  // namespace

struct VideoReader::State {
  std::unique_ptr<VideoSource> source;
  VideoReadOptions options;
  VideoFormat format;
  Index frames = 0;
  double first_time_s = 0;
  Index dropped_before = 0;               ///< The first frame.
  std::vector<std::uint8_t> whole_frame;  ///< Empty without a crop.
};

VideoReader::VideoReader(const std::filesystem::path& path, const VideoReadOptions& options)
    : state_(std::make_unique<State>()) {
  if (options.frame_rate && !(*options.frame_rate > 0 && std::isfinite(*options.frame_rate)))
    throw Error(ErrorKind::usage, "the frame rate must be above 0");
  if (!options.live || !is_stream_address(path)) check_input_exists(path);
  if (options.live && std::filesystem::is_directory(path))
    throw usage_error("{} is a folder, whose frames do not come by themselves; leave out <live>",
                      path.string());
  state_->options = options;
  state_->source = open_source(path, options);
  VideoFormat& format = state_->format = state_->source->format;
  std::optional<PictureCrop> crop = options.crop;
  if (!crop && options.find_picture && format.live) {
    state_->source =
        with_picture_found(std::move(state_->source), options.live ? Searched::dropped : Searched::kept);
    crop = state_->source->found_crop;
  } else if (!crop && options.find_picture) {
    // What can be read twice need not be kept.
    crop = with_picture_found(open_source(path, {}), Searched::dropped)->found_crop;
  }
  format.is_crop_found = crop && !options.crop;
  format.crop = crop.value_or(PictureCrop{0, 0, format.full_width, format.full_height});
  if (!lies_within(format.crop, format.full_width, format.full_height)) {
    throw Error(
        ErrorKind::usage,
        fmt::format("the crop {},{},{},{} does not lie within the {}x{} pixels of {}; give its left, top, "
                    "width and height",
                    format.crop.x, format.crop.y, format.crop.width, format.crop.height, format.full_width,
                    format.full_height, path.string()));
  }
  format.width = format.crop.width;
  format.height = format.crop.height;
  format.frame_rate = options.frame_rate.value_or(format.frame_rate);
  if (options.max_frames && (format.live || *options.max_frames < format.expected_frames))
    format.expected_frames = *options.max_frames;
  if (format.width < format.full_width || format.height < format.full_height)
    state_->whole_frame.resize(format.full_width * format.full_height * format.channels);
  if (options.live) state_->source = newest_frames_of(std::move(state_->source));
}

VideoReader::VideoReader(VideoReader&&) noexcept = default;
VideoReader& VideoReader::operator=(VideoReader&&) noexcept = default;
VideoReader::~VideoReader() = default;

const VideoFormat& VideoReader::format() const {
  return state_->format;
}

bool VideoReader::wait(std::chrono::milliseconds patience) {
  return !state_->source || state_->options.max_frames == state_->frames || state_->source->wait(patience);
}

bool VideoReader::read(VideoFrame& frame) {
  // Unless a frame comes, the source is closed on the way out.
  std::unique_ptr<VideoSource> source = std::move(state_->source);
  if (!source || state_->options.max_frames == state_->frames) return false;
  const VideoFormat& format = state_->format;
  if (!can_hold(frame.picture, format)) {
    frame.picture = Image({.size = {format.width, format.height, 1}, .units = Units::pixels},
                          PixelType::uint8, format.channels);
  }
  auto* pixels = frame.picture.data<std::uint8_t>();
  std::vector<std::uint8_t>& whole = state_->whole_frame;
  if (!source->read(whole.empty() ? pixels : whole.data(), frame.time_s)) return false;
  for (Index y = 0; y < format.height && !whole.empty(); ++y) {
    std::memcpy(pixels + y * format.width * format.channels,
                &whole[((format.crop.y + y) * format.full_width + format.crop.x) * format.channels],
                format.width * format.channels);
  }
  if (state_->frames == 0)
    std::tie(state_->first_time_s, state_->dropped_before) = std::pair(frame.time_s, source->dropped);
  frame.number = state_->frames++ + source->dropped - state_->dropped_before;
  frame.time_s -= state_->first_time_s;
  if (state_->options.frame_rate) frame.time_s = static_cast<double>(frame.number) / format.frame_rate;
  state_->source = std::move(source);
  return true;
}

Camera fit_camera(const Camera& calibration, const VideoFormat& format) {
  const Camera camera = calibration.width > 0 ? calibration : with_likely_size(calibration, format);
  if (camera.width == format.width && camera.height == format.height) return camera;
  if (is_of_like_crop(camera, format))
    return camera.cropped({(camera.width - format.width) / 2, (camera.height - format.height) / 2,
                           format.width, format.height});
  if (has_shape(camera, format.full_width, format.full_height))
    return camera.resized(format.full_width, format.full_height).cropped(format.crop);
  if (has_shape(camera, format.width, format.height)) return camera.resized(format.width, format.height);
  throw Error(
      ErrorKind::input,
      fmt::format("it was calibrated on {}x{} pixels, which do not scale to the {}x{} of the frames; crop "
                  "them to the part that was calibrated, or calibrate on frames like these",
                  camera.width, camera.height, format.width, format.height));
}

}  // namespace tubula
