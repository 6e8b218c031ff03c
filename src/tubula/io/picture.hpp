#pragma once

#include <filesystem>

#include "tubula/core/image.hpp"
#include "tubula/io/image_format.hpp"

namespace tubula {

/// Reads a TIFF, PNG or JPEG file. It first checks that the file is whole: ITK makes up what is missing.
Image read_picture(const std::filesystem::path& path, ImageFormat format);

}  // namespace tubula
