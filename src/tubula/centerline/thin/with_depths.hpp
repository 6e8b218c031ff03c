#pragma once

#include "tubula/compute/context.hpp"

namespace tubula {

/// As `thin`, for a mask with equal spacings whose distance transform the caller has. `depths` is on the
/// context's device, in the ticks of schedule.hpp.
Image thin_with_depths(const Context& context, const Image& mask, const float* depths);

}  // namespace tubula
