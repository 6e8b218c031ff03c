#pragma once

#include "tubula/render/projection.hpp"

namespace tubula {

// `image` is one channel of uint8 or float32. The projections come with their sizes, and get their values.
void project_cpu(const Context& context, const Image& image, Projections& projections);
void project_cuda(const Context& context, const Image& image, Projections& projections);

}  // namespace tubula
