#pragma once

#include <filesystem>

#include "tubula/core/image.hpp"

namespace tubula {

/// Reads a BMP file as RGB without alpha, or with its palette applied.
Image read_bmp(const std::filesystem::path& path);

}  // namespace tubula
