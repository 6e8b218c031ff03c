#include <fmt/core.h>

#include <array>
#include <cmath>
#include <cstring>
#include <fstream>
#include <optional>
#include <sstream>

#include "tubula/io/files/file.hpp"
#include "tubula/io/image/format.hpp"
#include "tubula/io/video/ffmpeg.hpp"
#include "tubula/io/video/source.hpp"

namespace tubula {
namespace {

namespace fs = std::filesystem;

bool holds(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::vector<std::string> decoding_arguments(const fs::path& path, bool live, const char* timing_option) {
  // Each frame's time, in microseconds, is printed to a channel of its own. Only a frame that has some
  // metadata is printed. The frames are then numbered, since the output refuses times that stand still.
  // ffmpeg stretches every frame to the first one's size, so only `showinfo` tells of a change.
  const std::string filters = fmt::format(
      "showinfo=checksum=0,settb=AVTB,metadata=mode=add:key=tubula:value=1,"
      "metadata=mode=print:key=tubula:direct=1:file=pipe\\\\:{},setpts=N/TB",
      int{Ffmpeg::times});
  std::vector<std::string> words;
  if (live) {
    words = {"-f", "v4l2", "-i", path};
  } else {
    // The list of protocols also binds what a playlist refers to.
    words = {"-xerror", "-protocol_whitelist", "file", "-i", ffmpeg_name(path)};
  }
  // Netpbm frames state their size, so a device need not be opened twice to learn it.
  words.insert(words.end(),
               {"-map", "0:V:0", "-vf", filters, timing_option, "passthrough", "-sws_flags",
                "bilinear+accurate_rnd", "-pix_fmt", "rgb24", "-c:v", "ppm", "-threads", "1", "-f",
                "image2pipe", "-flush_packets", "1", fmt::format("pipe:{}", int{Ffmpeg::pixels})});
  return words;
}

/// ffmpeg does not notice an AVI file that ends between two frames.
bool is_cut_avi(const fs::path& path) {
  std::array<char, 12> start{};
  if (!fs::is_regular_file(path) || !std::ifstream(path, std::ios::binary).read(start.data(), start.size()))
    return false;
  std::uint32_t stated = 0;
  std::memcpy(&stated, &start[4], sizeof stated);
  // A recorder that cannot go back to the start leaves the length at its largest.
  const std::string_view text(start.data(), start.size());
  return text.starts_with("RIFF") && text.ends_with("AVI ") && stated != UINT32_MAX &&
         stated > fs::file_size(path);
}

class VideoFile : public VideoSource {
 public:
  VideoFile(const fs::path& path, bool live, const VideoReadOptions& options)
      : path_(path), notice_(options.notice), ended_early_(is_cut_avi(path)) {
    format.live = live;
    // -fps_mode came with ffmpeg 5.1, and -vsync went with 9. Trying is surer than reading a build's version.
    const bool has_started =
        start("-fps_mode") || (holds(ffmpeg_->complaint(), "option 'fps_mode'") && start("-vsync"));
    if (!has_started) refuse();
    if (is_text_) fail_to_read(path_, "it is text; give a video file or a folder of frames");
    if (!(format.frame_rate > 0)) format.frame_rate = kUsualFrameRate;
    format.expected_frames = std::llround(duration_s_ * format.frame_rate);
  }

  bool read(std::uint8_t* pixels, double& time_s) override {
    Index width = format.full_width;
    Index height = format.full_height;
    if (frames_ > 0 && !read_header(width, height)) {
      if (!ffmpeg_->finish() || ended_early_) fail_here();
      if (notice_ && !ffmpeg_->complaint().empty())
        notice_(fmt::format("{}: some frames may be missing or spoiled ({})", path_.string(), cause()));
      return false;
    }
    if (width != format.full_width || height != format.full_height) fail_as_resized();
    if (!ffmpeg_->read(Ffmpeg::pixels, pixels, width * height * 3)) {
      ffmpeg_->finish();
      fail_here();
    }
    time_s = read_time();
    if (frames_ == resized_at_) fail_as_resized();
    ++frames_;
    return true;
  }

 private:
  /// Returns whether a first frame comes. If none does, ffmpeg has ended.
  bool start(const char* timing_option) {
    ffmpeg_ = std::make_unique<Ffmpeg>(decoding_arguments(path_, format.live, timing_option),
                                       [this](std::string_view line) { listen(line); });
    if (read_header(format.full_width, format.full_height)) return true;
    ffmpeg_->finish();
    return false;
  }

  /// Takes a line such as "[Parsed_showinfo_0 @ 0x5a] [info] n:   0 pts: 0 ... s:320x240 i:P ...".
  void note_size(std::string_view line) {
    const std::size_t at = line.find(" s:");
    if (!holds(line, "[info] n:") || at == std::string_view::npos) return;
    const std::string_view size = line.substr(at, line.find(' ', at + 1) - at);
    if (frames_decoded_ == 0) first_size_ = size;
    if (size != first_size_ && !resized_at_) resized_at_ = frames_decoded_;
    ++frames_decoded_;
  }

  void listen(std::string_view line) {
    if (holds(line, "[Parsed_showinfo_")) return note_size(line);
    // Matroska's and MP4's readers report a missing end, but then stop as if all were well.
    if (!holds(line, "[info]") && (holds(line, "ended prematurely") || holds(line, "partial file")))
      ended_early_ = true;
    if (holds(line, "[info] Input #0, tty,")) is_text_ = true;
    if (holds(line, "matches no streams")) has_no_pictures_ = true;
    if (constexpr std::string_view kLabel = "[info]   Duration: "; line.starts_with(kLabel)) {
      std::istringstream text(std::string(line.substr(kLabel.size())));
      int hours = 0;
      int minutes = 0;
      double seconds = 0;
      char colon = 0;
      if (text >> hours >> colon >> minutes >> colon >> seconds)
        duration_s_ = (hours * 60.0 + minutes) * 60 + seconds;
    }
    if (const std::size_t end = line.find(" fps,");
        format.frame_rate == 0 && holds(line, ": Video: ") && end != std::string_view::npos) {
      std::istringstream(std::string(line.substr(line.rfind(' ', end - 1)))) >> format.frame_rate;
      if (line[end - 1] == 'k') format.frame_rate *= 1000;
    }
  }

  bool read_header(Index& width, Index& height) {
    std::string kind;
    std::string size;
    std::string levels;
    return ffmpeg_->read_line(Ffmpeg::pixels, kind) && ffmpeg_->read_line(Ffmpeg::pixels, size) &&
           ffmpeg_->read_line(Ffmpeg::pixels, levels) && std::istringstream(size) >> width >> height;
  }

  /// Where the file's clock is missing, stands still or jumps back, frames come at the usual rate.
  double read_time() {
    constexpr std::string_view kLabel = " pts:";
    std::string line;
    while (ffmpeg_->read_line(Ffmpeg::times, line) && !holds(line, kLabel)) {
    }
    const Index usual_step = std::llround(1e6 / format.frame_rate);
    Index clock = 0;
    if (line.empty() || !(std::istringstream(line.substr(line.find(kLabel) + kLabel.size())) >> clock))
      clock = last_clock_ + usual_step;
    if (frames_ > 0) microseconds_ += clock > last_clock_ ? clock - last_clock_ : usual_step;
    last_clock_ = clock;
    return static_cast<double>(microseconds_) / 1e6;
  }

  std::string cause() const {
    std::string text = ffmpeg_->complaint();
    if (const std::string name = ffmpeg_name(path_) + ": "; text.starts_with(name))
      text.erase(0, name.size());
    return text.empty() ? "the frames end early" : "ffmpeg: " + text;
  }

  [[noreturn]] void refuse() const {
    if (format.live)
      fail_to_read(path_,
                   fmt::format("it gives no video ({}); check that it is a free capture device", cause()));
    if (has_no_pictures_)
      fail_to_read(path_, "it holds no video stream; give a video file or a folder of frames");
    fail_to_read(
        path_,
        fmt::format("it is not a video, or is truncated or damaged ({}); copy or export it again", cause()));
  }

  [[noreturn]] void fail_as_resized() const {
    fail_to_read(path_, fmt::format("its size changes at frame {}; cut it there", frames_));
  }

  [[noreturn]] void fail_here() const {
    const std::string detail = fmt::format("after {} frames; {}", frames_, cause());
    if (format.live) fail_to_read(path_, fmt::format("the capture broke off ({}); check the device", detail));
    fail_as_damaged(path_, detail);
  }

  fs::path path_;
  std::function<void(const std::string&)> notice_;
  bool ended_early_;
  double duration_s_ = 0;
  bool is_text_ = false;
  bool has_no_pictures_ = false;
  Index frames_ = 0;
  Index frames_decoded_ = 0;  ///< It runs ahead of `frames_`.
  std::string first_size_;
  std::optional<Index> resized_at_;
  Index last_clock_ = 0;
  Index microseconds_ = 0;
  std::unique_ptr<Ffmpeg> ffmpeg_;
};

}  // namespace

std::unique_ptr<VideoSource> open_video_file(const fs::path& path, const VideoReadOptions& options) {
  if (const auto extension = extension_of(path);
      extension && extension->format != ImageFormat::gif && extension->format != ImageFormat::dicom) {
    fail_to_read(path, "it is one image; give a video file, or the folder that holds the frames");
  }
  require_ffmpeg("read " + path.string());
  return std::make_unique<VideoFile>(path, fs::is_character_file(path), options);
}

}  // namespace tubula
