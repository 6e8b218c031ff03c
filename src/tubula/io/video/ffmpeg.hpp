#pragma once

#include <poll.h>
#include <sys/socket.h>

#include <atomic>
#include <filesystem>
#include <functional>
#include <future>
#include <string>
#include <string_view>

namespace tubula {

/// Throws a resource error that says what to install, unless ffmpeg is there. `job` is such as "read a.mp4".
void require_ffmpeg(std::string_view job);

/// A run of the ffmpeg program, which does not outlive this object or this process.
class Ffmpeg {
 public:
  /// What an argument calls the connection that the calls below read and write.
  static constexpr const char* kPipe = "pipe:3";

  /// `listener` is told each line of the log, which starts with its level, from within the calls below.
  /// The arguments are the words of `before`, then `file`, then the words of `after`.
  Ffmpeg(const std::string& before, const std::string& file, const std::string& after,
         std::function<void(std::string_view)> listener);
  Ffmpeg(const Ffmpeg&) = delete;
  Ffmpeg& operator=(const Ffmpeg&) = delete;
  ~Ffmpeg();

  /// These return false if ffmpeg ended first.
  bool read(void* bytes, std::size_t count) { return carry(POLLIN, static_cast<char*>(bytes), count); }
  bool write(std::string_view bytes) { return carry(POLLOUT, const_cast<char*>(bytes.data()), bytes.size()); }

  /// Tells the listener what has been logged, and waits for more unless `flags` say not to.
  void read_log(int flags);

  /// Any thread may call this. It makes `read` return false, and `finish` stop ffmpeg by force.
  void hang_up();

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

  bool carry(short event, char* bytes, std::size_t count);

  Link pixels_;
  Link log_;
  std::atomic<bool> has_hung_up_ = false;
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
