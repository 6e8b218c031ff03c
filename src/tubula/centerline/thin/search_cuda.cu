// The distance transform of a sparse mask, to the same bits as `distances_of_set_voxels`. That sweeps whole
// lines, one thread each. Here every set voxel searches outward along the line, which in a vessel is soon
// done.

#include "tubula/centerline/thin/backend.hpp"
#include "tubula/filters/regions/distance_backend.hpp"

namespace tubula {
namespace {

/// A pass along y or z. It reads squared distances in voxels of the axis before.
struct LineSearch {
  BitGrid bits;
  const float* distances;
  int axis;
  float rescale;

  __device__ double least_squared_distance(Index offset) const {
    const Index3 voxel = Grid<const float>{distances, bits.size}.voxel(offset);
    const Word* word = bits.row(voxel.y, voxel.z) + word_at(voxel.x);
    const Index word_step = axis == 1 ? bits.row_words : bits.slice_words;
    const Index voxel_step = axis == 1 ? bits.size.x : bits.size.x * bits.size.y;
    const Index before = axis == 1 ? voxel.y : voxel.z;
    const Index after = (axis == 1 ? bits.size.y : bits.size.z) - 1 - before;
    const auto height_at = [&](Index steps) {
      if (steps < -before || steps > after) return kNoUnsetVoxel;
      return (word[steps * word_step] >> bit_at(voxel.x) & 1) != 0 ? distances[offset + steps * voxel_step]
                                                                   : 0;
    };
    double least = static_cast<double>(distances[offset]) * rescale;
    for (Index steps = 1; steps <= max(before, after) && static_cast<double>(steps * steps) < least;
         ++steps) {
      const double height = min(height_at(-steps), height_at(steps));
      least = min(least, height * rescale + static_cast<double>(steps * steps));
    }
    return least;
  }
};

}  // namespace

Image search_distances_cuda(const Context& context, const BitGrid& bits, const Buffer<Index>& set_voxels,
                            const Geometry& geometry) {
  Image result = allocate_image(context, geometry, PixelType::float32);
  float* distances = result.data<float>();
  measure_rows(CudaLoops{context}, bits, distances);
  const Buffer<float> listed(context, set_voxels.size());
  const Index* offsets = set_voxels.data();
  float* found = listed.data();
  for (int axis = 1; axis < geometry.dimension(); ++axis) {
    const double ratio = geometry.spacing[axis - 1] / geometry.spacing[axis];
    const double final_spacing = axis == geometry.dimension() - 1 ? geometry.spacing[axis] : 0;
    const LineSearch search{bits, distances, axis, static_cast<float>(ratio * ratio)};
    launch_for_each(context, "search for distances", listed.size(), [=] __device__(Index item) {
      const double squared = search.least_squared_distance(offsets[item]);
      found[item] = static_cast<float>(final_spacing > 0 ? sqrt(squared) * final_spacing : squared);
    });
    launch_for_each(context, "keep distances", listed.size(),
                    [=] __device__(Index item) { distances[offsets[item]] = found[item]; });
  }
  return result;
}

}  // namespace tubula
