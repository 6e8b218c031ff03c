#pragma once

#include <filesystem>

#include "tubula/io/image_format.hpp"
#include "tubula/io/image_io.hpp"

namespace tubula {

/// Reads a TIFF, PNG or JPEG file. It first checks that the file is whole: ITK makes up what is missing.
Image read_picture(const std::filesystem::path& path, ImageFormat format, const ReadOptions& options);

}  // namespace tubula
