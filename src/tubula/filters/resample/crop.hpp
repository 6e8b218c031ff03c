#pragma once

#include <algorithm>
#include "tubula/core/image.hpp"

namespace tubula {

/// The voxels from `begin` up to, but not including, `end`, each at its old world position. It works on the
/// host, so that only the part that is kept goes to a GPU.
Image crop(const Image& host_image, const Index3& begin, const Index3& end);

/// Undoes `crop`: copies a host image into a larger one of its pixel type, from the voxel `begin` on.
inline void paste(const Image& part, const Index3& begin, Image& whole) {
  const Index3& size = part.geometry().size;
  const Index3& room = whole.geometry().size;
  const Index voxel_bytes = static_cast<Index>(size_in_bytes(part.type())) * part.channels();
  for (Index row = 0; row < size.y * size.z; ++row) {
    const Index first = ((begin.z + row / size.y) * room.y + begin.y + row % size.y) * room.x + begin.x;
    std::copy_n(static_cast<const char*>(part.bytes()) + row * size.x * voxel_bytes, size.x * voxel_bytes,
                static_cast<char*>(whole.bytes()) + first * voxel_bytes);
  }
}

}  // namespace tubula
