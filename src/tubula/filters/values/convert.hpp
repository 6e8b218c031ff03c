#pragma once

#include "tubula/compute/context.hpp"

namespace tubula {

/// The image as one channel of finite floats on the context's device. Colour becomes luminance, alpha is
/// dropped, and NaN and infinite voxels become 0. `negate` flips the sign. The result is always a new image.
Image to_float(const Context& context, const Image& image, bool negate = false);

/// A new uint8 image on the context's device: 1 where the grey value is finite and not zero, else 0.
Image to_mask(const Context& context, const Image& image);

}  // namespace tubula
