#include "tubula/compute/memory/spill_files.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <string>
#include <system_error>
#include <utility>

#include "tubula/core/message.hpp"

namespace tubula {
namespace {

std::string spill_folder() {
  const char* chosen = std::getenv("TMPDIR");
  // /tmp is often held in memory.
  return chosen != nullptr && *chosen != '\0' ? chosen : "/var/tmp";
}

void* map_new_file(std::size_t bytes) {
  const std::string folder = spill_folder();
  std::string path = folder + "/tubula-XXXXXX";
  const int file = mkostemp(path.data(), O_CLOEXEC);
  int error = errno;
  void* block = MAP_FAILED;
  if (file >= 0) {
    unlink(path.c_str());
    // With its room reserved, a full disk is an error here and not a signal later.
    error = posix_fallocate(file, 0, static_cast<off_t>(bytes));
    if (error == 0) {
      block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
      error = errno;
    }
    close(file);
  }
  if (block != MAP_FAILED) return block;
  throw resource_error(
      "cannot keep {} MiB that do not fit the memory in a temporary file in {}: {}; set TMPDIR to a folder "
      "with room, or raise <max_memory>",
      (bytes >> 20) + 1, folder, std::generic_category().message(error));
}

/// The resident bytes of all files that this process has mapped, or 0 where the system does not tell.
std::size_t resident_file_bytes() {
  std::size_t total = 0;
  std::size_t resident = 0;
  std::size_t of_files = 0;
  std::ifstream("/proc/self/statm") >> total >> resident >> of_files;
  return of_files * sysconf(_SC_PAGESIZE);
}

}  // namespace

SpillFiles::SpillFiles(std::function<std::size_t()> allowance) : allowance_(std::move(allowance)) {}

std::shared_ptr<void> SpillFiles::allocate(std::size_t bytes) {
  std::shared_ptr<void> block(map_new_file(bytes), [files = shared_from_this(), bytes](void* mapping) {
    const std::scoped_lock lock(files->mutex_);
    files->mappings_.erase(mapping);
    munmap(mapping, bytes);
  });
  const std::scoped_lock lock(mutex_);
  mappings_[block.get()] = bytes;
  if (allowance_ && !watcher_.joinable()) {
    of_other_files_ = resident_file_bytes();
    watcher_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
  }
  return block;
}

// Dropped pages keep their contents in the file, so other threads may go on reading and writing them.
void SpillFiles::trim() {
  if (!allowance_) return;
  const std::scoped_lock lock(mutex_);
  if (resident_file_bytes() <= of_other_files_ + allowance_()) return;
  for (const auto& [mapping, bytes] : mappings_) madvise(mapping, bytes, MADV_DONTNEED);
  of_other_files_ = resident_file_bytes();
}

void SpillFiles::watch(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    trim();
  }
}

}  // namespace tubula
