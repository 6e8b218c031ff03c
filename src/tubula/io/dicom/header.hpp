#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tubula/core/vector.hpp"

namespace tubula {

struct Rescale {
  double slope = 1;
  double intercept = 0;
};

/// What it takes to place the frames of one DICOM file, and to give their values a meaning.
struct DicomHeader {
  std::filesystem::path path;
  std::string storage_class;
  std::string series;
  bool has_pixels = false;
  Index3 size{0, 0, 1};         ///< Columns, rows and frames.
  std::vector<Vec3> positions;  ///< One per frame, where the file gives them.
  /// The directions of x and y: once for all frames, or once for each.
  std::vector<std::array<Vec3, 2>> orientations;
  std::optional<std::array<double, 2>> pixel_spacing;  ///< Along x, then y.
  std::optional<double> slice_step;
  std::optional<double> slice_thickness;
  std::string instance;
  std::optional<Index> instance_number;
  std::optional<Index> series_number;
  std::string modality;
  std::string description;  ///< Of the series.
  bool is_mosaic = false;   ///< Whether it shows a volume's slices side by side.
  bool is_scout = false;

  bool is_grey = false;  ///< One value of 8, 16 or 32 bits a pixel. Only then do the following apply.
  std::vector<Rescale> rescales;  ///< One per frame.
  /// For MONOCHROME1, the sum of the lowest and the highest value that can be stored.
  std::optional<double> white_plus_black;
  std::optional<std::array<double, 2>>
      padding;  ///< The range of stored values that are no part of the image.

  std::map<Index, std::string> segment_names;  ///< Of a segmentation, as are the following.
  std::vector<Index> frame_segments;           ///< One per frame, unless the pixels are labels themselves.
  Index whole_fraction = 1;                    ///< The value of a pixel that is wholly in its segment.

  bool is_placed() const { return pixel_spacing && !orientations.empty() && std::ssize(positions) == size.z; }
};

/// Whether a file that starts with `bytes` is DICOM.
bool looks_like_dicom(std::string_view bytes);

/// Walks all elements of the file without decoding its pixels, and throws an input error if one is cut short.
/// GDCM may abort the process on such a file, or make up the missing pixels.
DicomHeader read_dicom_header(const std::filesystem::path& path);

/// The file's pixel data as they are stored. Empty if they are compressed.
std::string read_dicom_bits(const std::filesystem::path& path);

}  // namespace tubula
