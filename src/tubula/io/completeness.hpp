#pragma once

#include <filesystem>

#include "tubula/io/image_format.hpp"

namespace tubula {

/// Throws an input error if the file is cut short in a way that ITK would pass over, or crash on.
void check_complete(const std::filesystem::path& path, ImageFormat format);

}  // namespace tubula
