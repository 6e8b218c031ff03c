#pragma once

// ITK composes NIfTI headers and reads the rarer kinds. Plain voxels go around it: it copies them twice,
// compresses slowly, and notices neither a file that is cut short nor a full disk.

#include <filesystem>

#include "tubula/io/image_io.hpp"

namespace tubula {

Image read_nifti(const std::filesystem::path& path, const ReadOptions& options);

/// Writes straight to `path`, which should be a staged one.
void write_nifti(const Image& image, const std::filesystem::path& path, bool compress);

}  // namespace tubula
