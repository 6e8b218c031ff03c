#pragma once

#include <string_view>

#include "tubula/core/image.hpp"

namespace tubula {

/// The orientation, 1 to 8, in EXIF data that start with their TIFF header. 1, upright, if they give none.
int exif_orientation(std::string_view exif);

/// A picture as it is meant to be seen, if it was stored in `orientation`.
Image turned_upright(const Image& picture, int orientation);

}  // namespace tubula
