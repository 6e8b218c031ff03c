#pragma once

#include <string_view>

#include "tubula/compute/context.hpp"

namespace tubula {

/// Tells the context's callback, if it has one, that `fraction` of `stage` is done, and throws if it asks to
/// stop. Call it from the thread that called the stage, and not more than some hundred times a second: it
/// first waits for the GPU. On a tile's context it only looks whether to stop.
void report_progress(const Context& context, std::string_view stage, double fraction);

/// The part of a stage that one piece of its work makes up.
struct ProgressSpan {
  double from = 0;
  double to = 1;

  double at(double fraction) const { return from + (to - from) * fraction; }
};

}  // namespace tubula
