#pragma once

#include "tubula/pipeline/analyze.hpp"

namespace tubula {

/// The vessels that stand out from the tissue of the organ in `options.within`.
Analysis analyze_liver(const Context& context, const Image& image, const AnalyzeOptions& options);

}  // namespace tubula
