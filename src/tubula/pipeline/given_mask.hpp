#pragma once

// What is done to a user's mask, on the host, before a stage takes it.

#include <optional>
#include <string>
#include <vector>

#include "tubula/core/image.hpp"

namespace tubula {

/// uint8 1 where the mask has one of the labels, or the mask itself if there are none. It is an input error
/// if no voxel has any.
Image pick_labels(const Image& mask, const std::vector<Index>& labels);

/// A warning if the image looks more like a scan than a mask.
std::optional<std::string> doubt_about_mask(const Image& mask);

}  // namespace tubula
