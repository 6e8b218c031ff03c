#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "tubula/io/files/file.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/picture/encode.hpp"
#include "tubula/io/video.hpp"
#include "tubula/io/video/ffmpeg.hpp"
#include "tubula/io/video/frame_files.hpp"

namespace tubula {
namespace {

namespace fs = std::filesystem;

/// Browsers play H.264 only as 4:2:0, which needs even sides, and start sooner with the index in front.
std::string encoding_arguments(const Image& picture, double frame_rate) {
  return fmt::format(
      "-f rawvideo -pixel_format {} -video_size {}x{} -framerate {} -i {} "
      "-vf pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=out_color_matrix=bt709:flags=accurate_rnd,format=yuv420p "
      "-colorspace bt709 -color_primaries bt709 -color_trc iec61966-2-1 "
      "-c:v libx264 -preset veryfast -crf 20 -movflags +faststart -xerror -f mp4",
      picture.channels() == 1 ? "gray" : "rgb24", picture.geometry().size.x, picture.geometry().size.y,
      frame_rate, Ffmpeg::kPipe);
}

}  // namespace

std::string frame_file(const fs::path& subfolder, Index number) {
  return subfolder / fmt::format("{:06}.png", number);
}

FileNames frames_in(const fs::path& place, const fs::path& subfolder) {
  FileNames names;
  for (std::error_code ignored; fs::exists(place / frame_file(subfolder, std::ssize(names)), ignored);)
    names.insert(frame_file(subfolder, std::ssize(names)));
  return names;
}

void stage_frame(OutputFolder& folder, const fs::path& subfolder, Index number, const Image& picture) {
  write_file(folder.stage(frame_file(subfolder, number)), {encode_png(picture)});
}

void drop_later_frames(OutputFolder& folder, const fs::path& place, const fs::path& subfolder, Index count) {
  std::error_code ignored;
  for (; fs::exists(place / frame_file(subfolder, count), ignored); ++count)
    folder.drop(frame_file(subfolder, count));
}

struct VideoWriter::State {
  State(const fs::path& destination, double rate, Overwrite overwrite)
      : path(destination),
        frame_rate(rate),
        folder(is_file() ? path.parent_path() : path,
               {is_file() ? path.filename().string() : frame_file({}, 0)}, overwrite) {}

  bool is_file() const { return path.has_extension(); }

  [[noreturn]] void fail() const {
    throw Error(ErrorKind::resource, fmt::format("cannot write {} (ffmpeg: {}); check for disk space, or "
                                                 "give a name without an extension for a folder of frames",
                                                 path.string(), ffmpeg->complaint()));
  }

  fs::path path;
  double frame_rate;
  OutputFolder folder;
  std::unique_ptr<Ffmpeg> ffmpeg;  ///< After `folder`, so that it ends before its file is removed.
  Index3 size;
  int channels = 0;
  Index frames = 0;
  bool closed = false;
};

VideoWriter::VideoWriter(const fs::path& path, double frame_rate, bool overwrite) {
  if (!(frame_rate > 0 && std::isfinite(frame_rate)))
    throw Error(ErrorKind::usage, "the frame rate must be above 0");
  if (path.has_extension()) {
    if (!has_ending(path, ".mp4")) {
      throw Error(
          ErrorKind::usage,
          fmt::format("cannot write {}: end a video's name in .mp4, or without an extension for a folder "
                      "of frames",
                      path.string()));
    }
    require_ffmpeg("write " + path.string());
  }
  state_ = std::make_unique<State>(path, frame_rate, overwrite ? Overwrite::allow : Overwrite::refuse);
}

VideoWriter::VideoWriter(VideoWriter&&) noexcept = default;
VideoWriter& VideoWriter::operator=(VideoWriter&&) noexcept = default;
VideoWriter::~VideoWriter() = default;

void VideoWriter::write(const Image& picture) {
  State& state = *state_;
  if (state.closed) throw Error(ErrorKind::usage, "the video has ended, and takes no more frames");
  check_is_picture(picture);
  if (state.frames > 0 && (picture.geometry().size != state.size || picture.channels() != state.channels))
    throw Error(ErrorKind::usage, "a video's frames must be of one size, and all grey or all RGB");
  state.size = picture.geometry().size;
  state.channels = picture.channels();
  if (!state.is_file()) {
    stage_frame(state.folder, {}, state.frames++, picture);
    return;
  }
  if (!state.ffmpeg) {
    state.ffmpeg =
        std::make_unique<Ffmpeg>(encoding_arguments(picture, state.frame_rate),
                                 ffmpeg_name(state.folder.stage(state.path.filename())), "", nullptr);
  }
  if (!state.ffmpeg->write({static_cast<const char*>(picture.bytes()), picture.byte_count()})) {
    state.closed = true;
    state.ffmpeg->finish();
    state.fail();
  }
  ++state.frames;
}

void VideoWriter::commit() {
  State& state = *state_;
  if (std::exchange(state.closed, true) || state.frames == 0)
    throw Error(ErrorKind::usage, fmt::format("cannot write {}: it has no new frames", state.path.string()));
  if (!state.is_file()) drop_later_frames(state.folder, state.path, {}, state.frames);
  // Some releases report a full disk only in their log.
  if (state.ffmpeg && (!state.ffmpeg->finish() || !state.ffmpeg->complaint().empty())) state.fail();
  state.folder.commit();
}

}  // namespace tubula
