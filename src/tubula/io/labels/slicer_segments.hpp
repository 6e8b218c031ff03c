#pragma once

// A .seg.nrrd of 3D Slicer keeps segments that overlap in separate layers, which may use the same values.
// `file` is its content.

#include <optional>
#include <string_view>

#include "tubula/io/label_names.hpp"

namespace tubula {

bool has_slicer_segments(std::string_view file);

/// For one layer, or for `merge_slicer_layers` if none is given.
LabelNames slicer_names(std::string_view file, std::optional<Index> layer);

/// One label map from an image with a channel for each layer. Segments keep their values if these differ, and
/// are otherwise numbered from 1.
Image merge_slicer_layers(const std::filesystem::path& path, std::string_view file, const Image& layers,
                          const ReadOptions& options);

}  // namespace tubula
