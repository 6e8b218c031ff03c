#pragma once

#include <chrono>
#include <mutex>
#include <string_view>

#include "cli/options/arguments.hpp"
#include "tubula/pipeline/jobs/session.hpp"

namespace tubula::cli {

/// From now on SIGINT, SIGTERM and SIGHUP remove all unfinished output, and then end the program as they
/// otherwise would. That happens on a thread of its own, so it waits for no stage, decoder or GPU.
void clean_up_when_interrupted();

/// From now on the first SIGINT or SIGTERM does nothing but make `is_asked_to_finish` true.
void finish_when_interrupted();
bool is_asked_to_finish();

/// Prints a line of a table at once on standard output, unless --json has claimed that.
void print_row(const std::string& row);

/// Shows on standard error how far a long run is: one line that is rewritten on a terminal, and a plain line
/// now and then elsewhere. A short run shows nothing.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

  void show(std::string_view stage, double fraction);

  /// Makes way for other text.
  void clear();

 private:
  bool on_terminal_;
  std::chrono::steady_clock::time_point due_;
  int width_ = 0;  ///< Of the text that stands on the terminal.
};

/// The options that all commands share, and the session that they describe, which talks on standard error.
class Terminal {
 public:
  void declare(Arguments& arguments);

  /// Once the command line is parsed. It must not outlive the terminal.
  Session session(const Inputs& inputs);
  bool json() const { return json_; }

 private:
  void print_line(std::string_view line);

  Session given_;
  std::optional<int> threads_;
  bool quiet_ = false;
  bool json_ = false;
  std::mutex talking_;
  ProgressLine progress_;
};

}  // namespace tubula::cli
