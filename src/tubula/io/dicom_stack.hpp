#pragma once

#include <filesystem>
#include <vector>

#include "tubula/core/geometry.hpp"
#include "tubula/io/dicom_header.hpp"

namespace tubula {

struct DicomStack {
  Geometry geometry;
  std::vector<std::vector<Index>> slices;  ///< For each file, the z of each of its frames.
};

/// Orders the frames of `files` along their normal. Throws an input error, which names `source` and the
/// obstacle, unless they form one regular grid.
DicomStack stack_frames(const std::filesystem::path& source, const std::vector<DicomHeader>& files);

}  // namespace tubula
