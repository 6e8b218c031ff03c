#pragma once

#include <sys/types.h>

#include <filesystem>

#include "cli/session.hpp"

namespace tubula::cli {

/// Reads each image in a process of its own, so that a decoder that crashes costs one input and not the run,
/// and what it prints is discarded without silencing the other threads.
class IsolatedReader {
 public:
  /// Forks the process from which the readers are forked. Construct it before any thread works or any device
  /// is opened, since neither survives a fork.
  explicit IsolatedReader(const Session& session);
  IsolatedReader(const IsolatedReader&) = delete;
  IsolatedReader& operator=(const IsolatedReader&) = delete;
  ~IsolatedReader();

  /// As `Session::read_as_stored`. Several threads may call it at once.
  Image read(const std::filesystem::path& path) const;

 private:
  const Session& session_;
  int requests_ = -1;
  pid_t server_ = -1;
};

}  // namespace tubula::cli
