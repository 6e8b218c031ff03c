#pragma once

#include <mutex>

#include "cli/options/arguments.hpp"
#include "cli/progress_line.hpp"
#include "tubula/pipeline/jobs/session.hpp"

namespace tubula::cli {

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
