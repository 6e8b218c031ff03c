#pragma once

#include "tubula/compute/context.hpp"

namespace tubula {

/// Which voxels touch.
enum class Connectivity {
  faces,  ///< 6 neighbours, or 4 in 2D.
  full,   ///< 26 neighbours, or 8 in 2D.
};

struct Components {
  Image
      labels;  ///< uint32: 0 on unset voxels, else 1..count in the raster order of each piece's first voxel.
  Index count = 0;
};

/// Numbers the connected pieces of a mask. It may have any pixel type; voxels that are not zero are set.
Components label_components(const Context& context, const Image& mask, Connectivity connectivity);

}  // namespace tubula
