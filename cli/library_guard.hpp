#pragma once

#include <array>
#include <string>

#include "tubula/core/error.hpp"

namespace tubula::cli {

/// Shields the user from the libraries behind the file formats, which print whatever they like and abort on
/// some corrupt data. While it lives, standard output and error are discarded, and a crash ends the program
/// with `crash_message` and the status of `kind`. This affects the whole process, so the library cannot do
/// it.
class LibraryGuard {
 public:
  LibraryGuard(ErrorKind kind, const std::string& crash_message);
  LibraryGuard(const LibraryGuard&) = delete;
  LibraryGuard& operator=(const LibraryGuard&) = delete;
  ~LibraryGuard();

 private:
  static void report_crash(int signal);

  int status_;
  std::string last_words_;
  int output_;
  int errors_;
  std::array<void (*)(int), 4> earlier_handlers_{};
};

}  // namespace tubula::cli
