#pragma once

#include <cmath>
#include <span>

#include "tubula/compute/context.hpp"

namespace tubula {

/// A local threshold around a line segment. Positions are lengths along the index axes, from voxel 0,0,0.
struct Stroke {
  Vec3f from;
  Vec3f to;
  float core;   ///< Voxels this close are set whatever their value.
  float reach;  ///< Voxels this close are set if they are above `level`.
  float level;
  float ceiling = INFINITY;  ///< And if they are below this.
};

/// The uint8 mask of the voxels that any stroke sets. `floats` is on the context's device.
Image paint(const Context& context, const Image& floats, std::span<const Stroke> strokes);

/// Adds them to a mask.
void paint(const Context& context, const Image& floats, std::span<const Stroke> strokes, Image& mask);

}  // namespace tubula
