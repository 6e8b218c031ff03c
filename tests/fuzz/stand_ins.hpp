#pragma once

// What the fuzzer links in place of ITK, GDCM and mapped memory. The first two are not our parsers, and the
// address sanitizer cannot see the end of the third.

#include "tubula/core/image.hpp"

namespace tubula::fuzz {

/// What the decoder claims to have found in the file.
struct Decoded {
  Index3 size;
  PixelType type;
  int channels;
};

inline Decoded decoded;

}  // namespace tubula::fuzz
