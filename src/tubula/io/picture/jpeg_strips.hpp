#pragma once

#include <string_view>

#include "tubula/core/image.hpp"

namespace tubula {

/// Decodes a large grey or RGB picture on several threads, to the same values as one would. Returns false for
/// any other, and for one with a fault, which is then to be decoded in the plain way.
bool decode_jpeg_in_strips(std::string_view bytes, int threads, Image& picture);

}  // namespace tubula
