#pragma once

// The bytes of a file, for the pictures that Tubula draws: 2D uint8 host images, grey or RGB.

#include <string>

#include "tubula/core/image.hpp"

namespace tubula {

std::string encode_png(const Image& picture);

/// At the usual quality, the loss is hard to see.
std::string encode_jpeg(const Image& picture, int quality = 92);

/// Throws a usage error for any other image.
void check_is_picture(const Image& picture);

}  // namespace tubula
