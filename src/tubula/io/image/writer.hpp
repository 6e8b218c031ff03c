#pragma once

#include <filesystem>

#include "tubula/core/image.hpp"

namespace tubula {

/// Throws a usage error for any other.
void require_host_image(const Image& image);

/// Throws the usage error that `write_image` would, if the format of `path` cannot hold such an image.
void check_format_holds(const std::filesystem::path& path, const Geometry& geometry, PixelType type,
                        int channels = 1);

/// As `write_image`, for a uint8 mask of 0 and 1. A picture gets 0 and 255, so that any viewer shows it.
void write_mask(const Image& host_mask, const std::filesystem::path& path);

}  // namespace tubula
