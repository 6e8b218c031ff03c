#pragma once

#include "tubula/compute/context.hpp"

namespace tubula {

/// How many voxels are set in each of two masks, and in both.
struct Overlap {
  Index first = 0;
  Index second = 0;
  Index both = 0;
};

// The masks are uint8 images of 0 and 1 that the context allocated, and have one size.
Overlap count_overlap_cpu(const Context& context, const Image& first, const Image& second);
Overlap count_overlap_cuda(const Context& context, const Image& first, const Image& second);

}  // namespace tubula
