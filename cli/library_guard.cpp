#include "cli/library_guard.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

namespace tubula::cli {
namespace {

constexpr std::array kCrashSignals{SIGABRT, SIGSEGV, SIGBUS, SIGFPE};

const LibraryGuard* active_guard = nullptr;

}  // namespace

LibraryGuard::LibraryGuard(ErrorKind kind, const std::string& crash_message)
    : status_(static_cast<int>(kind)),
      last_words_("tubula: error: " + crash_message + "\n"),
      output_(dup(STDOUT_FILENO)),
      errors_(dup(STDERR_FILENO)) {
  std::fflush(stdout);
  const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);
  close(nowhere);
  active_guard = this;
  for (std::size_t i = 0; i < kCrashSignals.size(); ++i) {
    earlier_handlers_.at(i) = std::signal(kCrashSignals.at(i), report_crash);
  }
}

LibraryGuard::~LibraryGuard() {
  for (std::size_t i = 0; i < kCrashSignals.size(); ++i) std::signal(kCrashSignals[i], earlier_handlers_[i]);
  active_guard = nullptr;
  std::fflush(stdout);
  dup2(output_, STDOUT_FILENO);
  dup2(errors_, STDERR_FILENO);
  close(output_);
  close(errors_);
}

void LibraryGuard::report_crash(int /*signal*/) {
  const std::string& text = active_guard->last_words_;
  [[maybe_unused]] const ssize_t written = write(active_guard->errors_, text.data(), text.size());
  _exit(active_guard->status_);
}

}  // namespace tubula::cli
