#pragma once

#include <chrono>
#include <string_view>

#include "tubula/compute/context.hpp"

namespace tubula {

/// Tells the context's callback, if it has one, that `fraction` of `stage` is done, and throws if it asks to
/// stop. Call it from the thread that called the stage, and not more than some hundred times a second: it
/// first waits for the GPU. On a tile's context it only looks whether to stop.
void report_progress(const Context& context, std::string_view stage, double fraction);

/// While it lives, this thread's reports come at least `interval` apart, and the rest are left out. That
/// spares the waits for the GPU where the callback only looks whether to stop.
class RareProgress {
 public:
  explicit RareProgress(std::chrono::milliseconds interval);
  RareProgress(const RareProgress&) = delete;
  RareProgress& operator=(const RareProgress&) = delete;
  ~RareProgress();

  /// If so, the next interval starts.
  bool is_due();

 private:
  std::chrono::milliseconds interval_;
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
  RareProgress* outer_;
};

/// The part of a stage that one piece of its work makes up.
struct ProgressSpan {
  double from = 0;
  double to = 1;

  double at(double fraction) const { return from + (to - from) * fraction; }
};

}  // namespace tubula
