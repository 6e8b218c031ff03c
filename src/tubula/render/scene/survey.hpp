#pragma once

#include "tubula/compute/grid.hpp"
#include "tubula/render/draw/canvas.hpp"

namespace tubula {

/// What kind of image it is, and the grey values at which it shows best.
struct Survey {
  bool is_mask = false;  ///< Zeros, and a few other whole numbers.
  Window slices;
  Window projection;
  Window volume;     ///< From clear to dense.
  float level = 0;   ///< For a surface.
  VoxelBox content;  ///< For a mask, a box with a margin around all that is set. Otherwise the whole image.
  Vec3 busiest;  ///< For a mask, the centre of a voxel whose slices hold much of it. Otherwise the middle.
};

/// `image` is on the host. `floats` is its `to_float`, if there is one already.
Survey survey(const Context& context, const Image& image, const Image& floats = {});

}  // namespace tubula
