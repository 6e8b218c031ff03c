#pragma once

#include <chrono>
#include <string_view>

namespace tubula::cli {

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

}  // namespace tubula::cli
