#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "tubula/core/image.hpp"

namespace tubula {

struct ReadOptions {
  int threads = 0;  ///< For decoding a DICOM series. 0 uses every core.
  /// The number or UID of a DICOM series. Needed if a folder holds several volumes.
  std::string series;
  /// The index along a fourth axis, from 0. Needed if the image has one.
  std::optional<Index> frame;
  /// Told, on the calling thread, of whatever was picked, left out or resampled. Each message names the file.
  std::function<void(const std::string&)> notice;
  /// Told, on the calling thread, how many voxels a large format's header promises, before they are decoded.
  /// That time can go into starting a GPU.
  std::function<void(Index voxels)> expect;
};

/// Reads a folder of DICOM slices or numbered pictures, or a DICOM, NIfTI, NRRD, MetaImage, TIFF, PNG, JPEG,
/// BMP, GIF or Netpbm file, into host memory. The last six are measured in pixels, but for a TIFF whose size
/// ImageJ or OME states and a PNG that Tubula wrote. One DICOM slice stands for its series, which is
/// resampled if it is tilted or unevenly spaced. A damaged file is an input error.
Image read_image(const std::filesystem::path& path, const ReadOptions& options = {});

/// Writes a host image in the format that the extension names: any of the above but DICOM, BMP, GIF and
/// Netpbm. An existing file is replaced, and only by a complete one. Values of a type that PNG or JPEG cannot
/// hold are stretched, so that the lowest is 0 and the highest 255.
void write_image(const Image& host_image, const std::filesystem::path& path);

}  // namespace tubula
