#pragma once

#include <chrono>
#include <string_view>
#include <vector>

#include "tubula/compute/context.hpp"

namespace tubula {

/// While it lives, it divides its thread's time among the stages that `end_stage` names. It has no gaps: a
/// stage gets all the time since the one before it ended.
class Timings {
 public:
  struct Stage {
    std::string_view name;
    double seconds = 0;
  };

  Timings();
  Timings(const Timings&) = delete;
  Timings& operator=(const Timings&) = delete;
  ~Timings();

  /// In the order in which they first ran. A stage that ran again has the sum.
  const std::vector<Stage>& stages() const { return stages_; }

 private:
  friend void end_stage(std::string_view name);

  Timings* outer_;
  std::chrono::steady_clock::time_point last_end_ = std::chrono::steady_clock::now();
  std::vector<Stage> stages_;
};

/// Does nothing unless this thread has a `Timings`. `name` is a literal.
void end_stage(std::string_view name);

/// The same after waiting for the GPU, whose work would otherwise count for a later stage.
void end_stage(const Context& context, std::string_view name);

}  // namespace tubula
