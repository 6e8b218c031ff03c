#pragma once

#include <filesystem>

#include "tubula/io/image_io.hpp"

namespace tubula {

/// Reads a NRRD file, heeding two things that ITK does not: its unit of length, and an axis that lists
/// volumes.
Image read_nrrd(const std::filesystem::path& path, const ReadOptions& options);

}  // namespace tubula
