// What Tubula needs of a DICOM file. The numbers of sections are those of the standard's part 3.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "tubula/core/geometry.hpp"

namespace tubula {

/// The attributes that tell the volumes of a series apart. The first that differs gives their order.
struct VolumeKey {
  enum {
    temporal_position,
    cardiac_phase,
    breathing_phase,
    echo,
    echo_time,
    stack,
    acquisition,
    b_value,
    inversion_time,
    trigger_time,
    dimension_index,
    gradient,
    time,
    content_time,
    count
  };
};

struct DicomFrame {
  /// Its size, spacing, axes and origin. It is in pixels if the file gives no spacing.
  Geometry plane;
  bool is_placed = false;  ///< Whether the file gives all of those.
  double thickness = 0;    ///< 0 if unknown.
  double slope = 1;
  double intercept = 0;
  Index segment = 0;  ///< 0 where the pixels are labels themselves.
  std::array<double, VolumeKey::count> keys{};
  std::array<char, 96> type_text{};

  /// Such as "ORIGINAL\PRIMARY\AXIAL".
  std::string_view type() const { return type_text.data(); }
  bool is(std::string_view word) const { return type().find(word) != std::string_view::npos; }
  bool is_projection() const { return is("LOCALIZER") || is("PROJECTION") || is("MIP") || is("MAX_IP"); }
};

/// The plain part of a header.
struct DicomLayout {
  Index3 size;  ///< Columns, rows and frames. 0 if the file has no pixels.
  Index bits = 0;
  std::optional<Index> instance_number;
  std::optional<Index> series_number;
  std::optional<double> slice_step;
  bool is_cine = false;  ///< Whether frames without positions are times or views, and not slices.
  /// For MONOCHROME1, the sum of the lowest and the highest value that can be stored.
  std::optional<double> white_plus_black;
  /// The range of stored values that are no part of the image.
  std::optional<std::array<double, 2>> padding;
  Index whole_fraction = 1;  ///< In a segmentation, the value of a pixel that is wholly in its segment.
  Index source_images = 0;   ///< How many it lists of `source_series`.
};

struct DicomHeader : DicomLayout {
  std::filesystem::path path;
  std::string storage_class;
  std::string series;
  std::string instance;
  std::string modality;
  std::string description;  ///< Of the series.
  std::string notice;       ///< How sizes were found that the file does not state outright.
  std::vector<DicomFrame> frames;
  std::vector<std::string> segment_names;  ///< Of a segmentation, by number.
  std::string source_series;               ///< What it was drawn on.

  auto fields() {
    return std::tie(static_cast<DicomLayout&>(*this), storage_class, series, instance, modality, description,
                    notice, frames, segment_names, source_series);
  }
};

}  // namespace tubula
