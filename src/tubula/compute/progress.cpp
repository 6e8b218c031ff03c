#include "tubula/compute/progress.hpp"

#include <string>

#include "tubula/compute/context_state.hpp"
#include "tubula/core/error.hpp"

namespace tubula {

void report_progress(const Context& context, std::string_view stage, double fraction) {
  const Context::State& state = *context.state();
  if (state.checkpoint) return state.checkpoint();
  if (!state.options.progress) return;
  // Launches run far ahead of the work.
  context.synchronize();
  if (!state.options.progress(stage, fraction))
    throw Error(ErrorKind::cancelled, std::string(stage) + " was cancelled");
}

}  // namespace tubula
