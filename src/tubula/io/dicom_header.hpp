#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tubula/core/vector.hpp"

namespace tubula {

/// What it takes to place the frames of one DICOM file.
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
  bool rescale_varies = false;  ///< Between the frames of this file.
  bool is_mosaic = false;       ///< Whether it shows a volume's slices side by side.
};

/// Whether a file that starts with `bytes` is DICOM.
bool looks_like_dicom(std::string_view bytes);

/// Walks all elements of the file without decoding its pixels, and throws an input error if one is cut short.
/// GDCM may abort the process on such a file, or make up the missing pixels.
DicomHeader read_dicom_header(const std::filesystem::path& path);

}  // namespace tubula
