#pragma once

#include "tubula/compute/context.hpp"

namespace tubula {

/// The image as one channel of finite floats on the context's device. Colour becomes luminance, alpha is
/// dropped, and NaN and infinite voxels become 0. `negate` flips the sign. The result is always a new image.
Image to_float(const Context& context, const Image& image, bool negate = false);

/// The image as uint8 on the context's device: 1 where its grey value is finite and not zero, else 0. The
/// result is always a new image.
Image to_mask(const Context& context, const Image& image);

}  // namespace tubula
