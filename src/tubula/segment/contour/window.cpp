#include "tubula/segment/contour/front.hpp"

#include <algorithm>
#include <cmath>

#include "tubula/compute/parallel.hpp"
#include "tubula/filters/resample/crop.hpp"
#include "tubula/filters/smooth/gaussian.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/segment/contour/backend.hpp"

namespace tubula {

ContourWindow open_window(const Context& context, const Image& host_image, const VoxelBox& wanted) {
  const Geometry& geometry = host_image.geometry();
  const Index3 tile = contour_tile(geometry.dimension());
  VoxelBox box;
  for (int axis = 0; axis < 3; ++axis) {
    box.begin[axis] = std::max<Index>(wanted.begin[axis], 0) / tile[axis] * tile[axis];
    box.end[axis] = std::min(divide_up(wanted.end[axis], tile[axis]) * tile[axis], geometry.size[axis]);
  }
  const double sigma = 1.15 * geometry.finest_spacing();
  const Image floats = to_float(context, crop(host_image, box.begin, box.end));
  return {box, gaussian(context, floats, {sigma, sigma, sigma})};
}

Index3 reach_of(const Geometry& geometry, double voxels) {
  Index3 reach;
  for (int axis = 0; axis < geometry.dimension(); ++axis)
    reach[axis] =
        static_cast<Index>(std::ceil(voxels * geometry.finest_spacing() / geometry.spacing[axis] - 1e-3));
  return reach;
}

}  // namespace tubula
