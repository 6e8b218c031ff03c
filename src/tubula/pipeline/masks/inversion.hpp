#pragma once

#include "tubula/core/image.hpp"

namespace tubula {

/// Where the unset voxels of a mask lie. Those of a volume are the sum of its blocks'.
struct Voids {
  Index voxels = 0;
  Index runs = 0;
  Index frame = 0;     ///< All voxels along the sides of a picture, or along the twelve edges of a volume.
  Index on_frame = 0;  ///< The unset ones among them.

  void add(const Voids& other);
};

/// Of a uint8 host mask whose first voxel lies at `corner` in an image of size `whole`.
Voids find_voids(const Image& mask, const Index3& corner, const Index3& whole);

/// Whether the unset voxels look like the vessels, and the set ones like their background. A mask that is
/// cropped tightly has its voids along the frame, and a porous one has mere specks.
bool looks_inverted(const Voids& voids, const Geometry& whole);

}  // namespace tubula
