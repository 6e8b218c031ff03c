#pragma once

// What ImageJ, OME and tifffile say in a TIFF's description: which pages make a volume, and how large it is.

#include <vector>

#include "tubula/io/image_io.hpp"

namespace tubula {

struct TiffPage {
  std::uint64_t place = 0;
  std::string description;
  bool is_thumbnail = false;
  double values = 0;  ///< Of all its pixels.
  Index volumes = 1;  ///< Several values of a grey pixel are several volumes.
  Vec3 resolution;    ///< Pixels in a unit of length.
  bool counts_centimetres = false;
};

/// Throws an input error if a page is missing.
std::vector<TiffPage> list_pages(const std::filesystem::path& path);

struct TiffStack {
  /// A file, and the place of a page in it.
  std::vector<std::pair<std::filesystem::path, std::uint64_t>> slices;
  Index sample = 0;                           ///< Which of a page's volumes it is.
  Geometry geometry{.units = Units::pixels};  ///< Without its size.
  std::string description;
  bool shows_lookup_table = false;  ///< Whether a palette is only how ImageJ displays the values.
};

/// The volume that `options` picks.
TiffStack choose_stack(const std::filesystem::path& path, const ReadOptions& options);

/// With ImageJ's calibration of the values applied, if the description has one.
Image calibrated(const std::filesystem::path& path, const Image& stored, const std::string& description,
                 const ReadOptions& options);

/// Whether tifffile wrote the page from an array.
inline bool is_array(std::string_view description) {
  return description.starts_with("{\"shape\":");
}

}  // namespace tubula
