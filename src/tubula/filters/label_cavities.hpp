#pragma once

#include "tubula/compute/context.hpp"

namespace tubula {

/// The mask as uint8 0 and 1, with every face-connected piece of background set that does not reach the
/// image's border. The border of a 2D image is its four sides.
Image fill_cavities(const Context& context, const Image& mask);

}  // namespace tubula
