#pragma once

#include <filesystem>

#include "tubula/core/image.hpp"

namespace tubula {

/// Reads a GIF of one frame, with its palette applied.
Image read_gif(const std::filesystem::path& path);

}  // namespace tubula
