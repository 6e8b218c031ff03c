#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

namespace tubula {

/// Blocks of memory that rest in nameless temporary files, so that the system can page them out.
class SpillFiles : public std::enable_shared_from_this<SpillFiles> {
 public:
  /// `allowance` says how many of their bytes may be resident now. Without it, the system decides.
  explicit SpillFiles(std::function<std::size_t()> allowance);

  /// Zeros, in TMPDIR or else in /var/tmp. Throws a resource error if the disk has no room for them.
  std::shared_ptr<void> allocate(std::size_t bytes);

  /// Lets go of the resident pages if they pass the allowance. A thread does so every millisecond.
  void trim();

 private:
  void watch(const std::stop_token& stop);

  std::function<std::size_t()> allowance_;
  std::mutex mutex_;
  std::map<void*, std::size_t> mappings_;
  std::size_t of_other_files_ = 0;  ///< Resident bytes, of the program above all.
  std::jthread watcher_;
};

}  // namespace tubula
