#include "tubula/io/shield/shield.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <list>
#include <mutex>

#include "tubula/compute/parallel.hpp"
#include "tubula/core/host_memory.hpp"
#include "tubula/core/message.hpp"
#include "tubula/io/files/file.hpp"

namespace tubula {
namespace {

/// It lies beside the library. It is found on loading, since the library's path may be a relative one.
const std::string kDecoderProgram = [] {
  Dl_info library{};
  dladdr(&kDecoderProgram, &library);
  std::error_code ignored;
  return std::filesystem::canonical(library.dli_fname, ignored).replace_filename("libtubula-decoder");
}();

[[noreturn]] void fail_to_start_decoder(int code) {
  throw Error(
      ErrorKind::resource,
      fmt::format("cannot start {}: {}; {}", kDecoderProgram, std::generic_category().message(code),
                  code == ENOENT || code == EACCES ? "install Tubula again" : "close other programs"));
}

struct DecoderProcess {
  DecoderChannel channel;
  pid_t id = 0;
  pid_t parent = getpid();

  DecoderProcess() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail_to_start_decoder(errno);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[1], STDIN_FILENO);
    for (const int output : {STDOUT_FILENO, STDERR_FILENO})
      posix_spawn_file_actions_addopen(&files, output, "/dev/null", O_WRONLY, 0);
    // Ctrl-C goes to the caller's process group, and must not pass for a crash.
    posix_spawnattr_t group;
    posix_spawnattr_init(&group);
    posix_spawnattr_setflags(&group, POSIX_SPAWN_SETPGROUP);
    std::string program = kDecoderProgram;
    std::string spelling = spell_options("<frame>");
    const std::array<char*, 3> arguments{program.data(), spelling.data(), nullptr};
    const int failure = posix_spawn(&id, program.c_str(), &files, &group, arguments.data(), environ);
    posix_spawnattr_destroy(&group);
    posix_spawn_file_actions_destroy(&files);
    close(ends[1]);
    channel.socket = ends[0];
    if (failure == 0) return;
    close(ends[0]);
    fail_to_start_decoder(failure);
  }
  DecoderProcess(const DecoderProcess&) = delete;
  DecoderProcess& operator=(const DecoderProcess&) = delete;
  ~DecoderProcess() {
    // The child of a fork leaves it to the parent.
    if (id != 0 && parent == getpid()) end();
    close(channel.socket);
  }

  /// Returns its status, as `waitpid` gives it.
  int end() {
    shutdown(channel.socket, SHUT_RDWR);
    int status = 0;
    while (waitpid(id, &status, 0) < 0 && errno == EINTR) {
    }
    id = 0;
    return status;
  }
};

/// A decoder takes far longer to start than to read a slice, so each serves many files.
struct IdleDecoders {
  std::mutex mutex;
  std::list<DecoderProcess> processes;
};

IdleDecoders& idle_decoders() {
  // Never destroyed, since other threads may still read at exit.
  static IdleDecoders& idle = []() -> IdleDecoders& {
    static constexpr auto kLock = [] { idle_decoders().mutex.lock(); };
    static constexpr auto kUnlock = [] { idle_decoders().mutex.unlock(); };
    static constexpr auto kClearAndUnlock = [] {
      idle_decoders().processes.clear(), idle_decoders().mutex.unlock();
    };
    pthread_atfork(kLock, kUnlock, kClearAndUnlock);
    std::atexit([] { kLock(), kClearAndUnlock(); });
    return *new IdleDecoders;
  }();
  return idle;
}

/// Passes on what precedes the result, and returns the error that comes in its place, if any.
std::optional<Error> await_result(const DecoderChannel& channel, const ReadOptions& options) {
  for (DecoderReply reply{}; channel.get(reply), reply != DecoderReply::result;) {
    Index number = 0;
    Message text;
    channel.get(number, static_cast<std::string&>(text), text.option);
    if (reply == DecoderReply::error) return Error(static_cast<ErrorKind>(number), text);
    if (reply == DecoderReply::notice && options.notice) options.notice(text);
    if (reply == DecoderReply::expect && options.expect) options.expect(number);
  }
  return std::nullopt;
}

}  // namespace

void DecoderChannel::transfer(bool sends, void* bytes, std::size_t count) const {
  for (char *next = static_cast<char*>(bytes), *end = next + count; next < end;) {
    const ssize_t moved =
        sends ? send(socket, next, end - next, MSG_NOSIGNAL) : recv(socket, next, end - next, MSG_WAITALL);
    if (moved == 0 || (moved < 0 && errno != EINTR)) throw Closed();
    if (moved > 0) next += moved;
  }
}

void DecoderChannel::carry(Outbox out, void* bytes, std::size_t count) const {
  if (out == nullptr) return transfer(false, bytes, count);
  out->append(static_cast<char*>(bytes), count);
}

void DecoderChannel::carry(Outbox out, Image& image) const {
  Geometry geometry = image.geometry();
  PixelType type = image.type();
  int channels = image.channels();
  carry(out, geometry), carry(out, type), carry(out, channels);
  if (out == nullptr) {
    image = Image(geometry, type, channels);
    return transfer(false, image.bytes(), image.byte_count());
  }
  transfer(true, out->data(), out->size());
  out->clear();
  for (char *next = static_cast<char*>(image.bytes()), *end = next + image.byte_count(); next < end;) {
    const auto count =
        std::min<std::size_t>(end - next, kHugePage - std::bit_cast<std::size_t>(next) % kHugePage);
    transfer(true, next, count);
    if (count == kHugePage) madvise(next, count, MADV_DONTNEED);
    next += count;
  }
}

void ask_decoder(DecoderTask task, const std::filesystem::path& path, const ReadOptions& options,
                 const std::function<void(const DecoderChannel&)>& receive) {
  IdleDecoders& idle = idle_decoders();
  std::list<DecoderProcess> taken;
  if (const std::scoped_lock lock(idle.mutex); !idle.processes.empty())
    taken.splice(taken.end(), idle.processes, idle.processes.begin());
  // One that was idle may have left, or been harmed by an earlier file. So only a new one's end counts.
  for (;; taken.clear()) {
    const bool is_new = taken.empty();
    DecoderProcess& decoder = is_new ? taken.emplace_back() : taken.front();
    try {
      decoder.channel.put(
          DecoderRequest{task, path.is_absolute() ? "/" : std::filesystem::current_path(), path, options});
      const std::optional<Error> error = await_result(decoder.channel, options);
      if (!error) receive(decoder.channel);
      const std::scoped_lock lock(idle.mutex);
      idle.processes.splice(idle.processes.begin(), taken);
      if (error) throw Error(*error);
      return;
    } catch (const DecoderChannel::Closed&) {
      if (!is_new) continue;
      const int status = decoder.end();
      // The loader's status for a library that is missing.
      if (WIFEXITED(status) && WEXITSTATUS(status) == 127) fail_to_start_decoder(ENOENT);
      if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
        throw Error(ErrorKind::resource,
                    fmt::format("cannot read {}: its decoder was killed, probably for lack of memory",
                                path.string()));
      }
      fail_as_damaged(path, "its decoder failed");
    }
  }
}

void for_each_file(std::size_t count, int threads, const std::function<void(Index)>& read) {
  constexpr int kMostDecoders = 16;
  constexpr Index kFilesPerDecoder = 8;
  const auto files = static_cast<Index>(count);
  const Index wanted = std::min(threads > 0 ? threads : available_cores(), kMostDecoders);
  const Context context(
      {.threads = static_cast<int>(std::clamp<Index>(files / kFilesPerDecoder, 1, wanted))});
  parallel_for(context, files, 1, [&](Index file, Index /*end*/) { read(file); });
}

}  // namespace tubula
