#pragma once

#include "tubula/core/image.hpp"

namespace tubula {

/// Many pictures show only the upper vessel at a crossing. Where two ends of the vessels in `layer` face each
/// other across the rest of `drawn`, this paints the hidden stretch with `value`. Both are 2D uint8 host
/// images.
void fill_underpasses(Image& layer, std::uint8_t value, const Image& drawn);

}  // namespace tubula
