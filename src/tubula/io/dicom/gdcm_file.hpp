// The only code that sees GDCM, which aborts on many corrupt files. It is part of the decoder's program.
#pragma once

#include <gdcmReader.h>

#include "tubula/core/image.hpp"
#include "tubula/io/dicom/header.hpp"

namespace tubula {

/// Has `reader` parse the file, with its pixels or up to them. Returns how many bytes they can decode to at
/// most, or 0 if it ends before them.
double parse_with_gdcm(gdcm::Reader& reader, const std::filesystem::path& path, bool with_pixels);

DicomHeader header_from_gdcm(const std::filesystem::path& path);

/// All frames, as stored values or as RGB. Single bits stay packed, in one row of bytes.
Image pixels_from_gdcm(const std::filesystem::path& path);

}  // namespace tubula
