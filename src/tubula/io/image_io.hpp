#pragma once

#include <filesystem>

#include "tubula/core/image.hpp"

namespace tubula {

struct ReadOptions {
  int threads = 0;  ///< For decoding a DICOM series. 0 uses every core.
};

/// Reads a folder of DICOM slices, or a DICOM, NIfTI, NRRD, MetaImage, TIFF, PNG, JPEG, BMP, GIF or Netpbm
/// file, into host memory. The last six are measured in pixels. A file that is damaged, or whose voxels do
/// not lie on one regular grid, is an input error.
Image read_image(const std::filesystem::path& path, const ReadOptions& options = {});

/// Writes a host image in the format that the extension names: any of the above but DICOM, BMP, GIF and
/// Netpbm. An existing file is replaced, and only by a complete one. Values of a type that PNG or JPEG cannot
/// hold are stretched, so that the lowest is 0 and the highest 255.
void write_image(const Image& host_image, const std::filesystem::path& path);

}  // namespace tubula
