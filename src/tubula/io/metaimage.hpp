#pragma once

#include <filesystem>

#include "tubula/core/image.hpp"

namespace tubula {

/// Reads a MetaImage file. It first checks that the voxels are all there: ITK makes up what is missing.
Image read_metaimage(const std::filesystem::path& path);

}  // namespace tubula
