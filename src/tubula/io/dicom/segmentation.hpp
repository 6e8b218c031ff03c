#pragma once

#include "tubula/io/dicom/header.hpp"
#include "tubula/io/image_io.hpp"

namespace tubula {

/// The label map of a placed file whose frames each show one segment. It reaches from the first frame to the
/// last, and is 0 where frames are left out.
Image read_dicom_segmentation(const DicomHeader& file, const ReadOptions& options);

}  // namespace tubula
