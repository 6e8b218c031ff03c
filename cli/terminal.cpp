#include "cli/terminal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <string>

#include "tubula/compute/parallel.hpp"

namespace tubula::cli {
namespace {

bool prints_rows = true;

}  // namespace

void print_row(const std::string& row) {
  if (!prints_rows) return;
  // A reader that has gone must not cost the run its files.
  std::signal(SIGPIPE, SIG_IGN);
  prints_rows = std::fputs(row.c_str(), stdout) >= 0 && std::fflush(stdout) == 0;
}

void Terminal::declare(Arguments& arguments) {
  const std::size_t own = arguments.declarations().size();
  arguments.choice("--device", "Where to compute; auto takes the faster for the job", given_.computing.device,
                   {{"auto", std::nullopt}, {"cpu", Device::cpu}, {"cuda", Device::cuda}});
  arguments.number({"--threads", "N", "CPU threads (default one per core)"}, threads_, {1, 4096});
  arguments.byte_count({"--max-memory", "SIZE", "The most working memory to use, such as 2G"},
                       given_.computing.max_memory);
  arguments.numbers({"--roi", "I0,J0,K0,I1,J1,K1", "Use only these voxels, end excluded; I0,J0,I1,J1 in 2D"},
                    given_.roi, kNotNegative, {4, 6});
  arguments.numbers({"--spacing", "X[,Y[,Z]]", "The voxel size in mm, in place of the file's"},
                    given_.spacing, {1e-6, 1e6}, {1, 2, 3});
  arguments.add({{"--series", "ID", "The DICOM series to read, by number or UID; info lists them"},
                 [this](const std::string& text) { given_.series = text; }});
  arguments.number({"--frame", "N", "The volume to read along a fourth axis, from 0"}, given_.frame,
                   kNotNegative);
  arguments.flag("--force", "Overwrite existing output files, but never an input", given_.force);
  arguments.flag("--quiet", "Print no messages but errors", quiet_);
  arguments.flag("--json", "Print the result as one JSON object on standard output", json_);
  for (std::size_t i = own; i < arguments.declarations().size(); ++i)
    arguments.declarations()[i].shared = true;
}

Session Terminal::session(const Inputs& inputs) {
  prints_rows = !json_;
  Session made = given_;
  made.inputs = inputs;
  made.computing.threads = threads_.value_or(0);
  if (threads_) limit_process_threads(made.computing.cores());
  made.complain = [this](std::string_view message) { print_line(fmt::format("tubula: error: {}", message)); };
  if (quiet_) return made;
  made.note = made.computing.notice = [this](std::string_view line) { print_line(line); };
  made.computing.progress = [this](std::string_view stage, double fraction) {
    const std::lock_guard lock(talking_);
    progress_.show(stage, fraction);
    return true;
  };
  return made;
}

void Terminal::print_line(std::string_view line) {
  const std::lock_guard lock(talking_);
  progress_.clear();
  std::fputs(fmt::format("{}\n", line).c_str(), stderr);
}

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
