#include "tubula/io/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "tubula/core/error.hpp"

namespace tubula {
namespace {

std::error_code last_error() {
  return {errno, std::generic_category()};
}

[[noreturn]] void fail_to_open(const std::filesystem::path& path) {
  fail_to_read(path, last_error().message() + "; check the path");
}

class Descriptor {
 public:
  Descriptor(const std::filesystem::path& path, int flags)
      : number_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int number() const { return number_; }
  /// Network file systems report a failed write only here.
  bool closed_cleanly() { return close(std::exchange(number_, -1)) == 0; }

 private:
  int number_;
};

void write_pieces(const std::filesystem::path& path, int flags,
                  std::initializer_list<std::string_view> pieces) {
  Descriptor file(path, O_WRONLY | O_CREAT | flags);
  if (file.number() < 0) fail_to_write(path, last_error());
  for (std::string_view rest : pieces) {
    while (!rest.empty()) {
      const ssize_t written = write(file.number(), rest.data(), rest.size());
      if (written < 0 && errno != EINTR) fail_to_write(path, last_error());
      if (written > 0) rest.remove_prefix(written);
    }
  }
  if (!file.closed_cleanly()) fail_to_write(path, last_error());
}

}  // namespace

void fail_to_read(const std::filesystem::path& path, std::string_view cause) {
  throw Error(ErrorKind::input, fmt::format("cannot read {}: {}", path.string(), cause));
}

void fail_as_damaged(const std::filesystem::path& path, std::string_view detail) {
  fail_to_read(path, fmt::format("it is truncated or damaged ({}); copy or export it again", detail));
}

void check_input_exists(const std::filesystem::path& path) {
  if (access(path.c_str(), R_OK) != 0) fail_to_open(path);
}

void fail_to_write(const std::filesystem::path& path, std::error_code cause) {
  std::filesystem::path destination;
  for (const auto& part : path) {
    if (!part.string().starts_with(kStagingPrefix)) destination /= part;
  }
  const int code = cause.value();
  const bool no_room = code == ENOSPC || code == EDQUOT || code == EFBIG || code == EIO;
  throw Error(no_room ? ErrorKind::resource : ErrorKind::usage,
              fmt::format("cannot write {}: {}; {}choose another place", destination.string(),
                          cause.message(), no_room ? "free some disk space or " : ""));
}

MappedFile::MappedFile(const std::filesystem::path& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const Descriptor file(path, O_RDONLY | O_NONBLOCK);
  struct stat status {};
  if (file.number() < 0 || fstat(file.number(), &status) != 0) fail_to_open(path);
  if (!S_ISREG(status.st_mode)) fail_to_read(path, "it is a folder, pipe or device; give a file");
  if (status.st_size == 0) fail_to_read(path, "the file is empty; copy or export it again");
  size_ = status.st_size;
  void* start = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.number(), 0);
  if (start == MAP_FAILED) {
    throw Error(errno == ENOMEM ? ErrorKind::resource : ErrorKind::input,
                fmt::format("cannot read {}: {}", path.string(), last_error().message()));
  }
  mapping_ = {start, [size = size_](void* memory) { munmap(memory, size); }};
}

void write_file(const std::filesystem::path& path, std::initializer_list<std::string_view> pieces) {
  write_pieces(path, O_TRUNC, pieces);
}

void check_room_for(const std::filesystem::path& path, std::size_t bytes) {
  write_file(path, {std::string(bytes, ' ')});
  std::filesystem::remove(path);
}

void check_room_left(const std::filesystem::path& path) {
  write_pieces(path, O_APPEND, {" "});
  std::filesystem::resize_file(path, std::filesystem::file_size(path) - 1);
}

}  // namespace tubula
