#pragma once

#include <array>
#include <vector>
#include "tubula/compute/context.hpp"

namespace tubula {

/// A float image at coarser and coarser grids, on the context's device. Each is made when it is first needed.
class Pyramid {
 public:
  Pyramid(const Context& context, const Image& floats) : context_(context), levels_{floats} {}

  /// Its voxels are about 2^`octave` times the finest spacing, along the axes that were not coarser already.
  Image at(int octave);
  /// The coarsest whose finest spacing is within `spacing`, or else the image itself.
  Image no_coarser_than(double spacing);

 private:
  Context context_;
  std::vector<Image> levels_;
};

/// A float image at half the resolution along the chosen axes, on the context's device. Each voxel is the
/// mean of those it covers, and lies at their centre; an odd last voxel counts twice. An axis of one voxel
/// stays as it is.
Image downsample(const Context& context, const Image& floats, std::array<bool, 3> halve);

/// The grid that it gives.
Geometry halved(Geometry geometry, std::array<bool, 3> halve);

}  // namespace tubula
