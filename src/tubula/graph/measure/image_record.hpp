#pragma once

#include "tubula/compute/context.hpp"
#include "tubula/core/graph.hpp"

namespace tubula {

/// A mask that went through in blocks has a grid, but no voxels.
inline bool has_grid(const Image& mask) {
  return mask.geometry().voxel_count() > 0;
}

/// The volume of a voxel, or the area of a pixel.
double voxel_size(const Geometry& grid);

/// Of a mask that has a grid. An `examined` of 0 stands for all of it.
ImageRecord record_of(const Context& context, const Image& mask, double examined);

}  // namespace tubula
