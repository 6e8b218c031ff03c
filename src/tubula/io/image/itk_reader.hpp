// The only code that sees ITK. It is part of the decoder's program.
#pragma once

// Debian's ITK has a table of compiler features that refuses any compiler but GCC. One macro of it is needed.
#ifdef __clang__
#define ITK_COMPILER_DETECTION_H
#define ITK_NOEXCEPT noexcept
#endif

#include <itkImageIOBase.h>

#include "tubula/io/image/formats.hpp"

namespace tubula {

/// A NRRD or MetaImage file whose header has been read. Failures are input errors that name it.
struct ItkReader {
  ItkReader(const TextHeader& header, ImageFormat format, const ReadOptions& options);

  /// The chosen frame. 64-bit integers become float64.
  Image read() const;
  /// The same, over voxels that were decoded by other means.
  Image adopt(const std::shared_ptr<void>& voxels) const;

  std::filesystem::path path;
  itk::ImageIOBase::Pointer io;
  Geometry geometry{.size = {1, 1, 1}};
  double bytes = 0;  ///< What the voxels of all frames take once decoded.
  Index frames = 1;
  Index frame = 0;
};

}  // namespace tubula
