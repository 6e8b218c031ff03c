#pragma once

#include "tubula/pipeline/analyze.hpp"

namespace tubula {

Analysis analyze_airway(const Context& context, const Image& image, const AnalyzeOptions& options);

}  // namespace tubula
