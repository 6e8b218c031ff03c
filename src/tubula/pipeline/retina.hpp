#pragma once

#include "tubula/pipeline/analyze.hpp"

namespace tubula {

/// Whether this is a colour photograph of the fundus. It reads a few thousand pixels of a 2D colour image,
/// and none of any other.
bool is_fundus(const Context& context, const Image& image);

/// Whether a 2D image is red to yellow or shows a round field, as a grey, cropped or framed fundus does.
bool resembles_fundus(const Context& context, const Image& image);

/// All of `analyze_retina` but the overview.
Analysis find_retinal_vessels(const Context& context, const Image& image, const AnalyzeOptions& options);

Analysis analyze_retina(const Context& context, const Image& image, const AnalyzeOptions& options);

}  // namespace tubula
