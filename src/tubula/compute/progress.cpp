#include "tubula/compute/progress.hpp"

#include <string>
#include <utility>

#include "tubula/compute/context_state.hpp"
#include "tubula/core/error.hpp"

namespace tubula {
namespace {

thread_local RareProgress* rare_progress = nullptr;

}  // namespace

RareProgress::RareProgress(std::chrono::milliseconds interval)
    : interval_(interval), outer_(std::exchange(rare_progress, this)) {}

RareProgress::~RareProgress() {
  rare_progress = outer_;
}

bool RareProgress::is_due() {
  const auto now = std::chrono::steady_clock::now();
  if (now - last_ < interval_) return false;
  last_ = now;
  return true;
}

void report_progress(const Context& context, std::string_view stage, double fraction) {
  const Context::State& state = *context.state();
  if (state.checkpoint) return state.checkpoint();
  if (!state.options.progress || (rare_progress != nullptr && !rare_progress->is_due())) return;
  // Launches run far ahead of the work.
  context.synchronize();
  if (!state.options.progress(stage, fraction))
    throw Error(ErrorKind::cancelled, std::string(stage) + " was cancelled");
}

}  // namespace tubula
