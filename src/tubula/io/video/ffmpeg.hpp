#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <future>
#include <string>
#include <string_view>
#include <vector>

namespace tubula {

/// Throws a resource error that says what to install, unless ffmpeg is there. `job` is such as "read a.mp4".
void require_ffmpeg(std::string_view job);

/// A run of the ffmpeg program, which does not outlive this object or this process.
class Ffmpeg {
 public:
  /// Two-way connections. An argument names one as "pipe:" and its number.
  enum Channel { pixels = 3, times = 4 };

  /// `listener` is told each line of the log, which starts with its level, from within the calls below.
  Ffmpeg(const std::vector<std::string>& arguments, std::function<void(std::string_view)> listener);
  Ffmpeg(const Ffmpeg&) = delete;
  Ffmpeg& operator=(const Ffmpeg&) = delete;
  ~Ffmpeg();

  /// These return false if ffmpeg ended first.
  bool read(Channel channel, void* bytes, std::size_t count);
  bool read_line(Channel channel, std::string& line);
  bool write(Channel channel, const void* bytes, std::size_t count);

  /// Ends its input and waits for it. Returns whether it succeeded, and throws if it was killed.
  bool finish();

  /// The first error in the log, without its labels.
  const std::string& complaint() const { return complaint_; }

 private:
  struct Link {
    Link();
    Link(const Link&) = delete;
    Link& operator=(const Link&) = delete;
    ~Link();

    int ours;
    int theirs;
  };

  const Link& link(Channel channel) const { return channel == pixels ? pixels_ : times_; }
  void wait_for(Channel channel, short event);
  void read_log(int flags);

  Link pixels_;
  Link times_;
  Link log_;
  bool log_ended_ = false;
  std::string log_line_;
  std::string complaint_;
  std::function<void(std::string_view)> listener_;
  pid_t process_ = -1;
  std::future<void> parent_thread_;
};

/// The name by which ffmpeg takes `path` for a file, whatever characters it holds.
inline std::string ffmpeg_name(const std::filesystem::path& path) {
  return "file:" + path.string();
}

}  // namespace tubula
