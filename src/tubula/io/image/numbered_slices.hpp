#pragma once

#include <filesystem>
#include <vector>

#include "tubula/io/image_io.hpp"

namespace tubula {

/// The pictures directly in `folder` whose names hold a number.
std::vector<std::filesystem::path> numbered_pictures(const std::filesystem::path& folder);

/// Stacks those pictures in the order of their numbers.
Image read_numbered_slices(const std::filesystem::path& folder, const ReadOptions& options);

}  // namespace tubula
