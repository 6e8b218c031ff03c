#pragma once

// Quick encoders for the pictures that Tubula draws. Both take a 2D uint8 host image, grey or RGB.

#include <string>

#include "tubula/core/image.hpp"

namespace tubula {

/// The bytes of a PNG file. It is somewhat larger than that of `write_image`, and made several times as fast.
std::string encode_png(const Image& picture);

/// The bytes of a JPEG file, of a quality at which the loss is hard to see.
std::string encode_jpeg(const Image& picture);

}  // namespace tubula
