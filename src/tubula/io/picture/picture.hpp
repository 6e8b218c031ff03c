#pragma once

#include <filesystem>

#include "tubula/io/image/format.hpp"
#include "tubula/io/image_io.hpp"

namespace tubula {

/// Pixels in the order of their file.
struct StoredPicture {
  Image image;
  int orientation = 1;  ///< As EXIF counts them.
};

/// Reads a TIFF, PNG or JPEG file, and turns it upright.
Image read_picture(const std::filesystem::path& path, ImageFormat format, const ReadOptions& options);

}  // namespace tubula
