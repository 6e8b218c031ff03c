#pragma once

#include <filesystem>
#include <vector>

#include "tubula/core/geometry.hpp"
#include "tubula/io/dicom/header.hpp"
#include "tubula/io/image_io.hpp"

namespace tubula {

struct DicomStack {
  Geometry geometry;
  /// For each file, the z of each of its frames, or -1 for one that is left out.
  std::vector<std::vector<Index>> slices;
  /// The position of each slice, if they do not lie where `geometry` puts them.
  std::vector<Vec3> irregular_positions;
};

/// The grid of the file's first frame, at the origin.
Geometry plane_of(const DicomHeader& file);

/// Orders the frames of `files` along their normal. Throws an input error, which names `source` and the
/// obstacle, unless they are all the slices of one volume.
DicomStack stack_frames(const std::filesystem::path& source, const std::vector<DicomHeader>& files,
                        const ReadOptions& options);

}  // namespace tubula
