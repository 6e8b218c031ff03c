#pragma once

#include <vector>

#include "tubula/compute/context.hpp"

namespace tubula {

/// The values of one channel at places in index coordinates, interpolated linearly, and NaN outside. The
/// image is read where it lies, whatever its pixel type, so the cost is that of the places alone.
std::vector<float> probe_channel(const Context& context, const Image& image, int channel,
                                 const std::vector<Vec3f>& places);

}  // namespace tubula
