#pragma once

// The only code that sees ITK.

#include <filesystem>
#include <memory>

#include "tubula/core/image.hpp"
#include "tubula/io/image/format.hpp"
#include "tubula/io/image_io.hpp"

namespace tubula {

/// An image file whose header has been read. Failures are input errors that name it.
class ItkReader {
 public:
  ItkReader(const std::filesystem::path& path, ImageFormat format, const ReadOptions& options = {});
  ItkReader(const ItkReader&) = delete;
  ItkReader& operator=(const ItkReader&) = delete;
  ~ItkReader();

  Geometry geometry() const;
  /// The bytes that the voxels of all frames take once decoded.
  double decoded_bytes() const;
  /// Over all frames and channels.
  double value_count() const;
  /// The chosen frame. 64-bit integers become float64.
  Image read() const;
  /// The same, over voxels that were decoded by other means.
  Image adopt(std::shared_ptr<void> voxels) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Writes straight to `path`, whose extension must be in lower case. ITK may not notice a full disk.
void write_with_itk(const Image& image, const std::filesystem::path& path, ImageFormat format);

}  // namespace tubula
