#include "cli/isolated_reader.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "cli/failure.hpp"

namespace tubula::cli {
namespace {

/// One end of a pair of connected sockets.
class Channel {
 public:
  explicit Channel(int descriptor) : descriptor_(descriptor) {}
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() { close(descriptor_); }

  /// These return whether all went through.
  bool put(const void* bytes, std::size_t count) const {
    return repeat(count, [&](std::size_t done) {
      return send(descriptor_, static_cast<const char*>(bytes) + done, count - done, MSG_NOSIGNAL);
    });
  }
  bool get(void* bytes, std::size_t count) const {
    return repeat(count, [&](std::size_t done) {
      return recv(descriptor_, static_cast<char*>(bytes) + done, count - done, MSG_WAITALL);
    });
  }

  bool put(const std::string& text) const {
    const std::size_t size = text.size();
    return put(&size, sizeof(size)) && put(text.data(), size);
  }
  bool get(std::string& text) const {
    std::size_t size = 0;
    if (!get(&size, sizeof(size))) return false;
    text.resize(size);
    return get(text.data(), size);
  }

 private:
  template <class Transfer>
  static bool repeat(std::size_t count, const Transfer& transfer) {
    for (std::size_t done = 0; done < count;) {
      const ssize_t moved = transfer(done);
      if (moved == 0 || (moved < 0 && errno != EINTR)) return false;
      if (moved > 0) done += moved;
    }
    return true;
  }

  int descriptor_;
};

/// A message of one byte that carries a descriptor to another process.
struct Envelope {
  char byte = 0;
  iovec content{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{
      .msg_iov = &content, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

bool send_descriptor(int socket, int descriptor) {
  Envelope envelope;
  cmsghdr* header = CMSG_FIRSTHDR(&envelope.message);
  header->cmsg_len = CMSG_LEN(sizeof(int));
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), &descriptor, sizeof(int));
  return sendmsg(socket, &envelope.message, MSG_NOSIGNAL) == 1;
}

/// -1 once the other end is closed.
int receive_descriptor(int socket) {
  Envelope envelope;
  if (recvmsg(socket, &envelope.message, 0) != 1) return -1;
  int descriptor = -1;
  if (const cmsghdr* header = CMSG_FIRSTHDR(&envelope.message))
    std::memcpy(&descriptor, CMSG_DATA(header), sizeof(int));
  return descriptor;
}

/// What precedes the notices and voxels, or the message of an error.
struct Reply {
  std::optional<ErrorKind> error;
  Geometry geometry;
  PixelType type = PixelType::uint8;
  int channels = 1;
  std::size_t notices = 0;
};

void answer(const Session& session, const Channel& channel) {
  std::string path;
  if (!channel.get(path)) return;
  try {
    std::vector<std::string> notices;
    const Image image = session.read_as_stored(path, notices);
    const Reply reply{{}, image.geometry(), image.type(), image.channels(), notices.size()};
    channel.put(&reply, sizeof(reply));
    for (const std::string& notice : notices) channel.put(notice);
    channel.put(image.bytes(), image.byte_count());
  } catch (...) {
    const Error error = current_error();
    const Reply reply{.error = error.kind()};
    if (channel.put(&reply, sizeof(reply))) channel.put(error.what());
  }
}

void end_with(pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(0);
}

[[noreturn]] void serve(const Session& session, int requests) {
  // Ctrl-C reaches the whole process group, and must not pass for a crash. Ended readers need no waiting for.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGCHLD}) std::signal(signal, SIG_IGN);
  const int nowhere = open("/dev/null", O_WRONLY);
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);
  const pid_t server = getpid();
  for (int descriptor = 0; (descriptor = receive_descriptor(requests)) >= 0;) {
    const Channel channel(descriptor);
    const pid_t reader = fork();
    if (reader > 0) continue;
    if (reader < 0) {
      const Reply reply{.error = ErrorKind::resource};
      channel.put(&reply, sizeof(reply));
      channel.put("cannot start a process to read with; close other programs");
      continue;
    }
    end_with(server);
    answer(session, channel);
    _exit(0);
  }
  _exit(0);
}

[[noreturn]] void fail_to_start() {
  throw Error(ErrorKind::resource,
              fmt::format("cannot start a process to read with: {}; close other programs",
                          std::generic_category().message(errno)));
}

std::array<int, 2> connected_pair(int type) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0) fail_to_start();
  return ends;
}

}  // namespace

IsolatedReader::IsolatedReader(const Session& session) : session_(session) {
  const auto [ours, theirs] = connected_pair(SOCK_SEQPACKET);
  const Channel closed_here(theirs);
  const pid_t program = getpid();
  server_ = fork();
  if (server_ < 0) fail_to_start();
  if (server_ == 0) {
    close(ours);
    end_with(program);
    serve(session, theirs);
  }
  requests_ = ours;
}

IsolatedReader::~IsolatedReader() {
  close(requests_);
  waitpid(server_, nullptr, 0);
}

Image IsolatedReader::read(const std::filesystem::path& path) const {
  const auto [ours, theirs] = connected_pair(SOCK_STREAM);
  const Channel channel(ours);
  if (const Channel closed_here(theirs); !send_descriptor(requests_, theirs)) fail_to_start();
  channel.put(path.string());
  Reply reply;
  if (channel.get(&reply, sizeof(reply))) {
    if (reply.error) {
      if (std::string message; channel.get(message)) throw Error(*reply.error, message);
    } else {
      for (std::string notice; reply.notices > 0 && channel.get(notice); --reply.notices)
        session_.note(notice);
      Image image(reply.geometry, reply.type, reply.channels);
      if (channel.get(image.bytes(), image.byte_count())) return image;
    }
  }
  throw decoder_failure(path);
}

}  // namespace tubula::cli
