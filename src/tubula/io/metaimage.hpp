#pragma once

#include <filesystem>

#include "tubula/io/image_io.hpp"

namespace tubula {

/// Reads a MetaImage file. It first checks that the voxels are all there: ITK makes up what is missing.
Image read_metaimage(const std::filesystem::path& path, const ReadOptions& options);

}  // namespace tubula
