#include "tubula/io/video/ffmpeg.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <iterator>
#include <sstream>
#include <utility>

#include "tubula/core/error.hpp"
#include "tubula/io/video.hpp"

namespace tubula {
namespace {

namespace fs = std::filesystem;

constexpr int kCannotStart = 127;

fs::path find_ffmpeg() {
  const char* search_path = std::getenv("PATH");
  std::istringstream folders(search_path != nullptr ? search_path : "/usr/local/bin:/usr/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    fs::path program = fs::path(folder) / "ffmpeg";
    std::error_code ignored;
    if (!folder.empty() && fs::is_regular_file(program, ignored) && access(program.c_str(), X_OK) == 0)
      return program;
  }
  return {};
}

[[noreturn]] void fail_to_start(int cause) {
  throw Error(ErrorKind::resource, fmt::format("cannot start ffmpeg: {}", std::strerror(cause)));
}

/// Runs between fork and exec, where nothing may allocate. `ends` become standard error and the pipe.
[[noreturn]] void become(char* const* words, std::array<int, 2> ends, pid_t parent) {
  // In a group of its own it does not get the terminal's Ctrl-C, so its end is not mistaken for the video's.
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (int& end : ends) end = fcntl(end, F_DUPFD_CLOEXEC, STDERR_FILENO + 2);
  int target = STDERR_FILENO;
  for (const int end : ends) dup2(end, target++);
  if (getppid() == parent) execv(words[0], words);
  _exit(kCannotStart);
}

}  // namespace

bool has_ffmpeg() {
  return !find_ffmpeg().empty();
}

void require_ffmpeg(std::string_view job) {
  if (has_ffmpeg()) return;
  throw Error(ErrorKind::resource,
              fmt::format("cannot {}: that takes the ffmpeg program, which is not on the PATH; install it "
                          "(sudo apt install ffmpeg), or use a folder of frames",
                          job));
}

// Sockets, since writing to a pipe that nobody reads would kill the process.
Ffmpeg::Link::Link() {
  constexpr int kBufferBytes = 4 << 20;
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail_to_start(errno);
  for (const int end : ends) setsockopt(end, SOL_SOCKET, SO_SNDBUF, &kBufferBytes, sizeof kBufferBytes);
  ours = ends[0];
  theirs = ends[1];
}

Ffmpeg::Link::~Link() {
  close(ours);
  if (theirs >= 0) close(theirs);
}

Ffmpeg::Ffmpeg(const std::string& before, const std::string& file, const std::string& after,
               std::function<void(std::string_view)> listener)
    : listener_(std::move(listener)) {
  std::vector<std::string> words{find_ffmpeg()};
  std::istringstream first("-nostdin -hide_banner -nostats -loglevel repeat+level+info " + before);
  std::istringstream last(after);
  words.insert(words.end(), std::istream_iterator<std::string>(first), {});
  words.push_back(file);
  words.insert(words.end(), std::istream_iterator<std::string>(last), {});
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();

  // Linux kills the child when the thread that started it ends, so that thread must last as long.
  std::promise<pid_t> promise;
  std::future<pid_t> started = promise.get_future();
  parent_thread_ = std::async(std::launch::async, [&, promise = std::move(promise)]() mutable {
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child == 0) become(pointers.data(), {log_.theirs, pixels_.theirs}, parent);
    promise.set_value(child < 0 ? -errno : child);
    siginfo_t ending{};
    if (child > 0) TEMP_FAILURE_RETRY(waitid(P_PID, child, &ending, WEXITED | WNOWAIT));
  });
  process_ = started.get();
  if (process_ < 0) fail_to_start(-process_);
  for (Link* link : {&pixels_, &log_}) close(std::exchange(link->theirs, -1));
}

Ffmpeg::~Ffmpeg() {
  if (process_ < 0) return;
  kill(process_, SIGKILL);
  parent_thread_.wait();
  waitpid(process_, nullptr, 0);
}

bool Ffmpeg::carry(short event, char* bytes, std::size_t count) {
  for (const char* end = bytes + count; bytes < end;) {
    const ssize_t more = event == POLLIN
                             ? recv(pixels_.ours, bytes, end - bytes, MSG_DONTWAIT)
                             : send(pixels_.ours, bytes, end - bytes, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (more > 0) {
      bytes += more;
      continue;
    }
    if (more == 0 || errno != EAGAIN) return false;
    // A full log would stall ffmpeg.
    std::array<pollfd, 2> watched{{{pixels_.ours, event, 0}, {log_ended_ ? -1 : log_.ours, POLLIN, 0}}};
    if (poll(watched.data(), watched.size(), -1) > 0 && watched[1].revents != 0) read_log(MSG_DONTWAIT);
  }
  return true;
}

void Ffmpeg::hang_up() {
  has_hung_up_ = true;
  shutdown(pixels_.ours, SHUT_RDWR);
}

bool Ffmpeg::finish() {
  if (has_hung_up_ && process_ > 0) kill(process_, SIGKILL);
  shutdown(pixels_.ours, SHUT_RDWR);
  while (!log_ended_) read_log(0);
  parent_thread_.wait();
  int status = 0;
  // A program that ignores SIGCHLD gets no status.
  if (waitpid(std::exchange(process_, -1), &status, 0) < 0) return complaint_.empty();
  if (WIFSIGNALED(status))
    throw Error(ErrorKind::resource, fmt::format("ffmpeg was stopped: {}", strsignal(WTERMSIG(status))));
  if (WEXITSTATUS(status) == kCannotStart)
    throw Error(ErrorKind::resource,
                fmt::format("cannot start {}; install ffmpeg again", find_ffmpeg().string()));
  return WEXITSTATUS(status) == 0;
}

void Ffmpeg::read_log(int flags) {
  std::array<char, 4096> piece{};
  ssize_t count = 0;
  while ((count = recv(log_.ours, piece.data(), piece.size(), flags)) > 0) {
    for (const char letter : std::string_view(piece.data(), count)) {
      if (letter != '\n') {
        log_line_ += letter;
        continue;
      }
      const std::string line = std::exchange(log_line_, {});
      for (const std::string_view level : {"[error] ", "[fatal] "}) {
        if (const std::size_t at = line.find(level); at != std::string::npos && complaint_.empty())
          complaint_ = line.substr(at + level.size());
      }
      if (listener_) listener_(line);
    }
  }
  if (count == 0 || (errno != EAGAIN && errno != EINTR)) log_ended_ = true;
}

}  // namespace tubula
