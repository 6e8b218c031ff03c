#pragma once

#include <filesystem>

#include "tubula/io/image_io.hpp"

namespace tubula {

/// Reads a series from a folder and its subfolders, or that of one file.
Image read_dicom(const std::filesystem::path& path, const ReadOptions& options);

}  // namespace tubula
