// The readers of image files, one for each format. `read_image` chooses among them.
#pragma once

#include <filesystem>
#include "tubula/core/image.hpp"
#include "tubula/io/image_io.hpp"

namespace tubula {

/// Reads a BMP file as RGB without alpha, or with its palette applied.
Image read_bmp(const std::filesystem::path& path);

/// Reads a GIF of one frame, with its palette applied.
Image read_gif(const std::filesystem::path& path);

/// Reads a PBM, PGM or PPM file, binary or ASCII. Values are kept; a PBM's white becomes 255.
Image read_netpbm(const std::filesystem::path& path);

/// Reads a MetaImage file. It first checks that the voxels are all there: ITK makes up what is missing.
Image read_metaimage(const std::filesystem::path& path, const ReadOptions& options);

// ITK composes NIfTI headers and reads the rarer kinds. Plain voxels go around it: it copies them twice,
// compresses slowly, and notices neither a file that is cut short nor a full disk.

Image read_nifti(const std::filesystem::path& path, const ReadOptions& options);

/// Writes straight to `path`, which should be a staged one.
void write_nifti(const Image& image, const std::filesystem::path& path, bool compress);

/// Reads a NRRD file, heeding two things that ITK does not: its unit of length, and an axis that lists
/// volumes.
Image read_nrrd(const std::filesystem::path& path, const ReadOptions& options);

}  // namespace tubula
