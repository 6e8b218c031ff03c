#pragma once

#include <vector>

#include "tubula/compute/context.hpp"

namespace tubula {

/// A 2D mask thinned by the rule of Zhang and Suen (1984), as uint8 0 and 1 on the mask's grid. Pixels that
/// are not zero are set, and what lies outside is unset. The rule can erase small pieces and shorten
/// diagonals; `thin` does neither. A 3D mask is an input error.
Image thin_zhang_suen(const Context& context, const Image& mask);

/// The same for many masks, which may differ in size. On the GPU they share one launch.
std::vector<Image> thin_zhang_suen(const Context& context, const std::vector<Image>& masks);

}  // namespace tubula
