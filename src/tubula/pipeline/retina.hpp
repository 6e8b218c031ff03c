#pragma once

#include "tubula/pipeline/analyze.hpp"

namespace tubula {

bool is_fundus(const Context& context, const Image& image);

Analysis analyze_retina(const Context& context, const Image& image, const AnalyzeOptions& options);

}  // namespace tubula
