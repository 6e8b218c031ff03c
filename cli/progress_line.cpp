#include "cli/progress_line.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>

namespace tubula::cli {
namespace {

constexpr std::chrono::milliseconds kSilence{1500};
constexpr std::chrono::milliseconds kTerminalInterval{100};
constexpr std::chrono::milliseconds kLogInterval{10000};

}  // namespace

ProgressLine::ProgressLine()
    : on_terminal_(isatty(STDERR_FILENO) != 0), due_(std::chrono::steady_clock::now() + kSilence) {}

void ProgressLine::show(std::string_view stage, double fraction) {
  if (fraction >= 1) return clear();
  const auto now = std::chrono::steady_clock::now();
  if (now < due_) return;
  due_ = now + (on_terminal_ ? kTerminalInterval : kLogInterval);
  const std::string text = fmt::format("{}: {}%", stage, static_cast<int>(100 * fraction));
  if (on_terminal_) {
    width_ = std::max(width_, static_cast<int>(text.size()));
    std::fprintf(stderr, "\r%-*s", width_, text.c_str());
  } else {
    std::fprintf(stderr, "%s\n", text.c_str());
  }
}

void ProgressLine::clear() {
  if (width_ > 0) std::fprintf(stderr, "\r%*s\r", width_, "");
  width_ = 0;
}

}  // namespace tubula::cli
