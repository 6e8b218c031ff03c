#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <sstream>

#include "tubula/io/files/bytes.hpp"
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

/// Only the log of `showinfo` tells each frame's time, here in microseconds, and its own size: ffmpeg
/// stretches all to that of the first. The frames are then numbered, since the output refuses times that
/// stand still. Netpbm frames state their size, so a device need not be opened twice to learn it.
std::string decoding_arguments(std::string_view timing_option) {
  return fmt::format(
      "-map 0:V:0 -vf settb=AVTB,showinfo=checksum=0,setpts=N/TB {} passthrough -sws_flags "
      "bilinear+accurate_rnd "
      "-pix_fmt rgb24 -c:v ppm -threads 1 -f image2pipe -flush_packets 1 {}",
      timing_option, Ffmpeg::kPipe);
}

/// ffmpeg does not notice an AVI file that ends between two frames.
bool is_cut_avi(const fs::path& path) {
  const std::string start = start_of(path);
  const auto stated = value_at<std::uint32_t>(start, 4);
  // A recorder that cannot go back to the start leaves the length at its largest.
  return start.starts_with("RIFF") && start.find("AVI ") == 8 && stated != UINT32_MAX &&
         stated > fs::file_size(path);
}

enum class Feed { file, device, pipe, stream };

Feed feed_of(const fs::path& path, bool is_live) {
  if (is_live && is_stream_address(path)) return Feed::stream;
  if (fs::is_character_file(path)) return Feed::device;
  return fs::is_fifo(path) ? Feed::pipe : Feed::file;
}

/// The list of protocols also binds what a playlist refers to: no address in a file, and no file in a stream.
std::string opening_arguments(Feed feed, bool is_live) {
  // By default ffmpeg studies five seconds of a stream before it gives a frame.
  const std::string prompt = "-analyzeduration 500000 -flags low_delay ";
  switch (feed) {
    case Feed::device:
      return "-f v4l2 -i";
    case Feed::pipe:
      return prompt + "-protocol_whitelist file -i";
    case Feed::stream:
      return prompt + "-protocol_whitelist http,https,rtmp,rtp,srt,tcp,tls,udp -i";
    case Feed::file:
      break;
  }
  return fmt::format("{} -xerror -protocol_whitelist file -i", is_live ? "-re" : "");
}

class VideoFile : public VideoSource {
 public:
  VideoFile(const fs::path& path, const VideoReadOptions& options)
      : path_(path),
        feed_(feed_of(path, options.live)),
        opening_(opening_arguments(feed_, options.live)),
        notice_(options.notice),
        ended_early_(feed_ == Feed::file && is_cut_avi(path)) {
    format.live = feed_ != Feed::file;
    // -fps_mode came with ffmpeg 5.1, and -vsync went with 9. Trying is surer than reading a build's version.
    const bool has_started =
        start("-fps_mode") || (holds(ffmpeg_->complaint(), "option 'fps_mode'") && start("-vsync"));
    if (!has_started) refuse();
    if (is_text_) fail_to_read(path_, "it is text; give a video file or a folder of frames");
    if (!(format.frame_rate > 0)) format.frame_rate = kUsualFrameRate;
    format.expected_frames = std::llround(duration_s_ * format.frame_rate);
  }

  bool read(std::uint8_t* pixels, double& time_s) override {
    if (frames_ > 0 && !read_header()) {
      if (!ffmpeg_->finish() || ended_early_) fail_here();
      if (notice_ && !ffmpeg_->complaint().empty())
        notice_(fmt::format("{}: some frames may be missing or spoiled ({})", path_.string(), cause()));
      return false;
    }
    if (!ffmpeg_->read(pixels, format.full_width * format.full_height * 3)) {
      ffmpeg_->finish();
      fail_here();
    }
    ffmpeg_->read_log(MSG_DONTWAIT);
    LoggedFrame logged{.size = first_size_};
    if (!logged_.empty()) logged = logged_.front(), logged_.pop_front();
    if (frames_ == 0) first_size_ = logged.size;
    if (logged.size != first_size_) fail_as_resized();
    // Where the file's clock is missing, stands still or jumps back, frames come at the usual rate.
    const Index usual_step = std::llround(1e6 / format.frame_rate);
    const Index clock = logged.clock.value_or(last_clock_ + usual_step);
    if (frames_ > 0) microseconds_ += clock > last_clock_ ? clock - last_clock_ : usual_step;
    last_clock_ = clock;
    time_s = static_cast<double>(microseconds_) / 1e6;
    ++frames_;
    return true;
  }

  void hang_up() override { ffmpeg_->hang_up(); }

 private:
  struct LoggedFrame {
    std::optional<Index> clock;
    std::string size;
  };

  /// Returns whether a first frame comes. If none does, ffmpeg has ended.
  bool start(std::string_view timing_option) {
    const bool is_path = feed_ == Feed::file || feed_ == Feed::pipe;
    ffmpeg_ = std::make_unique<Ffmpeg>(opening_, is_path ? ffmpeg_name(path_) : path_.string(),
                                       decoding_arguments(timing_option),
                                       [this](std::string_view line) { listen(std::string(line)); });
    const bool has_started = read_header();
    has_started ? ffmpeg_->read_log(MSG_DONTWAIT) : void(ffmpeg_->finish());
    return has_started;
  }

  void listen(const std::string& line) {
    // Such as "n:   0 pts:  40000 pts_time:0.04 ... s:320x240 i:P ...".
    if (holds(line, " pts:") && holds(line, " pts_time:") && holds(line, " s:")) {
      LoggedFrame& frame = logged_.emplace_back();
      if (Index clock = 0; std::istringstream(line.substr(line.find(" pts:") + 5)) >> clock)
        frame.clock = clock;
      std::istringstream(line.substr(line.find(" s:"))) >> frame.size;
    }
    // Matroska's and MP4's readers report a missing end, but then stop as if all were well.
    if (!holds(line, "[info]") && (holds(line, "ended prematurely") || holds(line, "partial file")))
      ended_early_ = true;
    if (holds(line, "[info] Input #0, tty,")) is_text_ = true;
    if (holds(line, "matches no streams")) has_no_pictures_ = true;
    if (constexpr std::string_view kLabel = "[info]   Duration: "; line.starts_with(kLabel)) {
      std::istringstream text(line.substr(kLabel.size()));
      int hours = 0;
      int minutes = 0;
      double seconds = 0;
      char colon = 0;
      if (text >> hours >> colon >> minutes >> colon >> seconds)
        duration_s_ = (hours * 60.0 + minutes) * 60 + seconds;
    }
    if (const std::size_t end = line.find(" fps,");
        format.frame_rate == 0 && holds(line, ": Video: ") && end != std::string_view::npos) {
      std::istringstream(line.substr(line.rfind(' ', end - 1))) >> format.frame_rate;
      if (line[end - 1] == 'k') format.frame_rate *= 1000;
    }
  }

  bool read_header() {
    std::string header;
    for (char letter = 0; std::ranges::count(header, '\n') < 3 && ffmpeg_->read(&letter, 1);)
      header += letter;
    std::istringstream words(header);
    Index width = 0;
    Index height = 0;
    if (!(words.ignore(2) >> width >> height)) return false;
    if (frames_ == 0) std::tie(format.full_width, format.full_height) = std::pair(width, height);
    if (width != format.full_width || height != format.full_height) fail_as_resized();
    return true;
  }

  std::string cause() const {
    std::string text = ffmpeg_->complaint();
    if (const std::string name = ffmpeg_name(path_) + ": "; text.starts_with(name))
      text.erase(0, name.size());
    return text.empty() ? "the frames end early" : "ffmpeg: " + text;
  }

  [[noreturn]] void refuse() const {
    if (format.live) {
      fail_to_read(path_,
                   fmt::format("it gives no video ({}); check that {}", cause(),
                               feed_ == Feed::device ? "it is a free capture device" : "one is being sent"));
    }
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
    if (format.live) fail_to_read(path_, fmt::format("the capture broke off ({}); check its source", detail));
    fail_as_damaged(path_, detail);
  }

  fs::path path_;
  Feed feed_;
  std::string opening_;
  std::function<void(const std::string&)> notice_;
  bool ended_early_;
  double duration_s_ = 0;
  bool is_text_ = false;
  bool has_no_pictures_ = false;
  Index frames_ = 0;
  std::deque<LoggedFrame> logged_;  ///< Those that have not been read yet.
  std::string first_size_;
  Index last_clock_ = 0;
  Index microseconds_ = 0;
  std::unique_ptr<Ffmpeg> ffmpeg_;
};

}  // namespace

bool is_stream_address(const fs::path& name) {
  return std::ranges::any_of(
      std::array{"http://", "https://", "rtmp://", "rtp://", "rtsp://", "srt://", "tcp://", "udp://"},
      [&](const char* scheme) { return name.native().starts_with(scheme); });
}

std::unique_ptr<VideoSource> open_video_file(const fs::path& path, const VideoReadOptions& options) {
  if (const auto extension = extension_of(path);
      extension && extension->format != ImageFormat::gif && extension->format != ImageFormat::dicom) {
    fail_to_read(path, "it is one image; give a video file, or the folder that holds the frames");
  }
  require_ffmpeg("read " + path.string());
  return std::make_unique<VideoFile>(path, options);
}

}  // namespace tubula
