// A sweep gives each line one thread. Here every set voxel searches outward along its line, which in a vessel
// is soon done.

#include "tubula/filters/regions/distance_backend.hpp"

namespace tubula {
namespace {

struct LineSearch {
  NumberedGrid mask;
  DistancePass pass;
  const Index* offsets;
  const float* distances;
  float* found;

  __device__ void operator()(Index number) const {
    const Index3 voxel = mask.voxel(offsets[number]);
    const Index word = mask.bits.row(voxel.y, voxel.z) - mask.bits.words + voxel.x / kWordBits;
    const Index before = pass.axis == 1 ? voxel.y : voxel.z;
    const Index after = pass.length - 1 - before;
    const auto height_at = [&](Index steps) {
      if (steps < -before || steps > after) return kNoUnsetVoxel;
      const Index other =
          mask.number_at(word + steps * pass.word_step, static_cast<int>(voxel.x % kWordBits));
      return other == NumberedGrid::kUnset ? 0.0F : distances[other];
    };
    double least = static_cast<double>(distances[number]) * pass.rescale;
    for (Index steps = 1; steps <= max(before, after) && static_cast<double>(steps * steps) < least;
         ++steps) {
      const double height = min(height_at(-steps), height_at(steps));
      least = min(least, height * pass.rescale + static_cast<double>(steps * steps));
    }
    found[number] = pass.stored(least);
  }
};

}  // namespace

Buffer<float> search_pass_cuda(const Context& context, const NumberedGrid& mask, const Buffer<Index>& offsets,
                               const DistancePass& pass, const Buffer<float>& distances) {
  Buffer<float> found(context, offsets.size());
  launch_for_each(context, "search for distances", found.size(),
                  LineSearch{mask, pass, offsets.data(), distances.data(), found.data()});
  return found;
}

}  // namespace tubula
