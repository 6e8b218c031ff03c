#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tubula/core/geometry.hpp"

namespace tubula {

/// Pictures come last, and the last of them are only read.
enum class ImageFormat { dicom, nifti, nrrd, metaimage, tiff, png, jpeg, bmp, gif, netpbm };

std::string_view name(ImageFormat format);

constexpr bool is_picture(ImageFormat format) {
  return format >= ImageFormat::tiff;
}

constexpr bool is_writable(ImageFormat format) {
  return format > ImageFormat::dicom && format <= ImageFormat::jpeg;
}

/// Whether a written file keeps the spacing and position. ImageJ knows no directions, and a wrong place would
/// be worse than none.
inline bool keeps_place(ImageFormat format, const Geometry& geometry) {
  return format == ImageFormat::tiff ? geometry.direction == Geometry().direction
                                     : format != ImageFormat::jpeg;
}

struct Extension {
  std::string_view text;
  ImageFormat format;
  std::string_view data_extension;  ///< Of the second file, where header and voxels are apart.
  bool read_only = false;
};

/// The image extension that `path` ends with, in any letter case.
std::optional<Extension> extension_of(const std::filesystem::path& path);

/// The same for a file to be written. Throws a usage error unless its format can be written.
Extension output_extension_of(const std::filesystem::path& path);

/// The names of the one or two files that writing an image to `path` makes.
std::vector<std::string> output_names(const std::filesystem::path& path);

/// The format to read `path` as, from its first bytes or else its extension. Throws an input error if
/// unknown.
ImageFormat input_format_of(const std::filesystem::path& path);

}  // namespace tubula
