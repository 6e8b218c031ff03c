#pragma once

// Images that lie in more than one file.

#include <filesystem>
#include <optional>
#include <vector>

namespace tubula {

struct FilePair {
  std::filesystem::path header;
  std::filesystem::path voxels;
};

/// For the name of a .hdr or .img file, compressed or not. The other file need not exist.
std::optional<FilePair> pair_of(const std::filesystem::path& path);

/// The other half of such a pair, a header's data files, the rest of an OME-TIFF set, or the other files that
/// a DICOM slice or a DICOMDIR stands for. Nothing if they cannot be read.
std::vector<std::filesystem::path> other_files_of(const std::filesystem::path& path);

/// `path` and those. For a folder, its DICOM files and its slices or frames, but not the results or notes
/// that lie among them.
std::vector<std::filesystem::path> files_of(const std::filesystem::path& path);

}  // namespace tubula
