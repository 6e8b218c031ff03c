#pragma once

#include "tubula/pipeline/analyze.hpp"

namespace tubula {

/// All of an analysis but its measures. `lumen` is on any device: uint8 0 and 1, or float32 from 0 to 1 with
/// the wall at one half.
Analysis mask_to_graph(const Context& context, const Image& lumen);

}  // namespace tubula
