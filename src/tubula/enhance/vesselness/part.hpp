#pragma once

// The steps of `vesselness`, for a caller that holds only a part of the image at a time.

#include "tubula/enhance/vesselness/scale_space.hpp"

namespace tubula {

/// Checked, and with the ascending sigmas that an image of this geometry gets.
VesselnessOptions settled_options(const Geometry& whole, const VesselnessOptions& options);

TileNeeds vesselness_needs(const Context& context, const Geometry& whole, const VesselnessOptions& settled);

/// The response of a part. Frangi's method finds nothing without a gamma, and Jerman's needs the whole
/// image's `peaks`.
Image vesselness_of_part(const Context& context, const Image& part, const VesselnessOptions& settled,
                         const std::vector<ScalePeak>& peaks);

}  // namespace tubula
