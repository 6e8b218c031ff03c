#include "tubula/io/files/file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <utility>

#include "tubula/core/message.hpp"

namespace tubula {
namespace {

namespace fs = std::filesystem;

std::error_code last_error() {
  return {errno, std::generic_category()};
}

[[noreturn]] void fail_to_open(const std::filesystem::path& path) {
  fail_to_read(path, last_error().message() + "; check the path");
}

/// Closes a file when it goes out of scope.
struct Closer {
  int descriptor;
  ~Closer() {
    if (descriptor >= 0) close(descriptor);
  }
};

}  // namespace

void fail_to_read(const std::filesystem::path& path, const Message& cause) {
  throw Error(ErrorKind::input, worded("cannot read {}: {}", path.string(), cause));
}

void fail_as_damaged(const std::filesystem::path& path, std::string_view detail) {
  fail_to_read(path, fmt::format("it is truncated or damaged ({}); copy or export it again", detail));
}

void check_input_exists(const std::filesystem::path& path) {
  if (access(path.c_str(), R_OK) != 0) fail_to_open(path);
}

void check_data_file_exists(const std::filesystem::path& header, const std::filesystem::path& data) {
  if (std::error_code ignored; std::filesystem::is_regular_file(data, ignored)) return;
  fail_to_read(header, fmt::format("its data file {} is missing; keep the two together", data.string()));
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
  const Closer file{open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  struct stat status {};
  if (file.descriptor < 0 || fstat(file.descriptor, &status) != 0) fail_to_open(path);
  if (!S_ISREG(status.st_mode)) fail_to_read(path, "it is a folder, pipe or device; give a file");
  if (status.st_size == 0) fail_to_read(path, "the file is empty; copy or export it again");
  size_ = status.st_size;
  void* start = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.descriptor, 0);
  if (start == MAP_FAILED) {
    throw Error(errno == ENOMEM ? ErrorKind::resource : ErrorKind::input,
                fmt::format("cannot read {}: {}", path.string(), last_error().message()));
  }
  mapping_ = {start, [size = size_](void* memory) { munmap(memory, size); }};
}

std::string start_of(const std::filesystem::path& path) {
  // Opening a named pipe would block.
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return {};
  std::string text(4096, 0);
  text.resize(std::ifstream(path, std::ios::binary).read(text.data(), std::ssize(text)).gcount());
  return text;
}

OutputFile::OutputFile(std::filesystem::path path)
    : path_(std::move(path)),
      descriptor_(open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_TRUNC, 0666)) {
  if (descriptor_ < 0) fail_to_write(path_, last_error());
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void OutputFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_to_write(path_, last_error());
    if (written > 0) bytes.remove_prefix(written);
  }
}

void OutputFile::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0) fail_to_write(path_, last_error());
}

void write_file(const std::filesystem::path& path, std::initializer_list<std::string_view> pieces) {
  OutputFile file(path);
  for (const std::string_view piece : pieces) file.append(piece);
  file.close();
}

std::vector<fs::directory_entry> list_files(const fs::path& folder, Depth depth) {
  std::vector<fs::directory_entry> files;
  try {
    for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
      const bool hidden = entry->path().filename().string().starts_with('.');
      if (hidden || depth == Depth::top) entry.disable_recursion_pending();
      if (!hidden && entry->is_regular_file()) files.push_back(*entry);
    }
  } catch (const fs::filesystem_error& error) {
    fail_to_read(error.path1().empty() ? folder : error.path1(), error.code().message());
  }
  std::sort(files.begin(), files.end());
  return files;
}

}  // namespace tubula
