#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "tubula/io/image_io.hpp"

namespace tubula {

/// The name of each label, in UTF-8.
using LabelNames = std::map<Index, std::string>;

/// Reads a table of labels and names, an ITK-SNAP label file, a colour table of 3D Slicer, the dataset.json
/// of nnU-Net, or a JSON object from labels to names or from names to labels.
LabelNames read_label_names(const std::filesystem::path& path);

/// The names that a segmentation of 3D Slicer or DICOM gives to the labels that `read_image` reads from it
/// with the same options. Any other image has none.
LabelNames read_segment_names(const std::filesystem::path& path, const ReadOptions& options = {});

}  // namespace tubula
