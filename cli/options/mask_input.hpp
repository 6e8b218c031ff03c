#pragma once

#include "cli/options/label_option.hpp"
#include "tubula/pipeline/jobs/session.hpp"
#include "tubula/pipeline/masks/given_mask.hpp"

namespace tubula::cli {

/// An image that is not zero where a host mask is set. What the user should know is printed.
Image set_voxels_of(const Session& session, const Image& mask, MaskRole role,
                    const std::vector<Index>& labels = {});

/// The same for the mask of any shape in a file.
Image read_mask(const Session& session, const std::filesystem::path& path, const LabelOption& labels);

}  // namespace tubula::cli
