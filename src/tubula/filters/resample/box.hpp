#pragma once

// Boxes of voxels. `floats` is on the context's device.

#include <algorithm>

#include "tubula/compute/context.hpp"
#include "tubula/compute/grid.hpp"
#include "tubula/core/image.hpp"

namespace tubula {

/// What is left without the slabs of one value that pad a scan. The even background of a drawn or cleaned
/// image is no padding, since vessels need it around them.
VoxelBox box_without_padding(const Context& context, const Image& floats);

/// The geometry of a box's voxels, each at its old place in the world.
Geometry geometry_of(const VoxelBox& box, const Geometry& whole);

/// Undoes `geometry_of`.
VoxelBox box_of(const Geometry& part, const Geometry& whole);

/// The voxels of a box, plus `shift`, as a new image.
Image cut_out(const Context& context, const Image& floats, const VoxelBox& box, float shift);

/// The voxels from `begin` up to, but not including, `end`, each at its old world position. It works on the
/// host, so that only the part that is kept goes to a GPU.
Image crop(const Image& host_image, const Index3& begin, const Index3& end);

/// Undoes `crop`: copies a host image into a larger one of its pixel type, from the voxel `begin` on.
inline void paste(const Image& part, const Index3& begin, Image& whole) {
  const Index3& size = part.geometry().size;
  const Index3& room = whole.geometry().size;
  const Index bytes = bytes_per_voxel(part);
  for (Index row = 0; row < size.y * size.z; ++row) {
    const Index first = ((begin.z + row / size.y) * room.y + begin.y + row % size.y) * room.x + begin.x;
    std::copy_n(static_cast<const char*>(part.bytes()) + row * size.x * bytes, size.x * bytes,
                static_cast<char*>(whole.bytes()) + first * bytes);
  }
}

}  // namespace tubula
