#pragma once

#include <filesystem>

#include "tubula/core/image.hpp"

namespace tubula {

/// Reads one DICOM file, or the one series in a folder and its subfolders. Other kinds of file are passed
/// over.
Image read_dicom(const std::filesystem::path& path, int threads);

}  // namespace tubula
