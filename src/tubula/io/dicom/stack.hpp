// From the frames of a series to a volume.
#pragma once

#include <filesystem>
#include <vector>

#include "tubula/io/dicom/header.hpp"
#include "tubula/io/image_io.hpp"

namespace tubula {

struct DicomSlice {
  const DicomHeader* file;
  Index number;       ///< Of its frame in the file.
  double height = 0;  ///< Along the normal.

  const DicomFrame& frame() const { return file->frames[number]; }
  const Vec3& position() const { return frame().plane.origin; }
  std::string file_name() const { return file->path.filename(); }
};

using DicomSlices = std::vector<DicomSlice>;

struct DicomStack {
  Geometry geometry;
  DicomSlices slices;
  bool is_regular = true;  ///< Whether they lie where `geometry` puts them.
};

/// Orders the frames of one volume along their normal. Throws an input error, which names `source` and the
/// obstacle, unless `files` hold all its slices.
DicomStack stack_frames(const std::filesystem::path& source, const std::vector<DicomHeader>& files,
                        const ReadOptions& options);

/// What keeps two frames from being slices of one volume, or nothing.
std::string_view difference(const DicomFrame& one, const DicomFrame& other);

/// Parts slices into the phases, echoes and passes that they belong to, each sorted by height.
std::vector<DicomSlices> split_into_volumes(const std::filesystem::path& source, const DicomSlices& slices,
                                            const ReadOptions& options);

/// The frames of a file, as stored values or as RGB. Single bits stay packed.
Image decode_frames(const DicomHeader& file);

/// One of those, which shares their voxels. Single bits become 0 and 255.
Image one_frame(const DicomHeader& file, const Image& frames, Index number);

/// The label map of a segmentation. It is 0 where frames are left out.
Image read_dicom_segmentation(const std::filesystem::path& source, const DicomHeader& file,
                              const ReadOptions& options);

}  // namespace tubula
