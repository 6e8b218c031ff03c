#pragma once

#include "tubula/pipeline/presets.hpp"

namespace tubula {

/// The way of every image: prepare, segment, thin, link and fit. `options.within` is on the image's grid. The
/// result has no measures yet, and a photograph no overview.
Analysis run_pipeline(const Context& context, const Image& image, const AnalyzeOptions& options,
                      const Recipe& recipe);

}  // namespace tubula
