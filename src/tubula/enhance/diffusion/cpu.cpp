// A task takes a patch of rows through a run of slices. It unpacks each slice's tensors once, into a ring of
// three that stays in the cache.

#include <algorithm>

#include "tubula/compute/memory.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/compute/simd/denormals.hpp"
#include "tubula/enhance/diffusion/backend.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/enhance/diffusion/cpu.cpp"
#include <hwy/foreach_target.h>

#include "tubula/enhance/diffusion/lanes.hpp"

TUBULA_LANES_BEGIN

class Patch {
 public:
  Patch(const DiffusionStep& step, Index3 begin, Index3 end, float* ring)
      : step_(step), begin_(begin), end_(end), ring_(ring) {}

  void diffuse() const {
    const Index3 size = step_.image.size;
    Index ready = std::max<Index>(begin_.z - 1, 0);
    for (Index z = begin_.z; z < end_.z; ++z) {
      for (; ready < std::min(z + 2, size.z); ++ready) {
        for (Index y = std::max<Index>(begin_.y - 1, 0); y < std::min(end_.y + 1, size.y); ++y)
          unpack_row(y, ready);
      }
      for (Index y = begin_.y; y < end_.y; ++y)
        step_.stencil == Stencil::published ? diffuse_row<Stencil::published>(y, z)
                                            : diffuse_row<Stencil::dissipative>(y, z);
    }
  }

 private:
  /// The values of the nearest row of the image, from `begin_.x` on. Each further field is a pitch away.
  float* row(Index y, Index z) const {
    y = std::clamp<Index>(y, 0, step_.image.size.y - 1);
    z = std::clamp<Index>(z, 0, step_.image.size.z - 1);
    return ring_ + ((y - begin_.y + 1) * 3 + z % 3) * kFieldCount * kPatchPitch + kPatchMargin;
  }

  void unpack_row(Index y, Index z) const {
    // A copy, since the compiler cannot tell that the stores leave the original alone.
    const DiffusionStep step = step_;
    const Index width = step.image.size.x;
    const Index start = step.image.offset(0, y, z);
    const Index ahead = z + 1 < step.image.size.z ? width * step.image.size.y : 0;
    const Index first = std::max<Index>(begin_.x - 1, 0);
    const Index last = std::min(end_.x, width - 1);
    float* fields = row(y, z);
    float* next = fields + (first - begin_.x);
    for (Index x = first; x <= last; x += kLanes, next += kLanes) {
      const Index voxel = start + x;
      const Index available = step.image.count() - voxel;
      // The processor does not foresee reads that hop between rows.
      for (const float* volume : {step.image.data, step.vesselness, step.packed_axis})
        __builtin_prefetch(volume + voxel + ahead, 0, 2);
      store(load(step.image.data + voxel, available), next);
      link_shares(step, load(step.vesselness + voxel, available), load(step.packed_axis + voxel, available),
                  [&](Field field, Lane share) HWY_ATTR { store(share, next + field * kPatchPitch); });
    }
    fields[-1] = step.image.data[start + first];
    fields[end_.x - begin_.x] = step.image.data[start + last];
  }

  template <Stencil kStencil>
  void diffuse_row(Index y, Index z) const {
    const DiffusionStep step = step_;
    const Index3 size = step.image.size;
    const float* rows[3][3];
    for (int dz = -1; dz <= 1; ++dz) {
      for (int dy = -1; dy <= 1; ++dy) rows[dz + 1][dy + 1] = row(y + dy, z + dz);
    }
    const Sides along_y{Splat(y > 0 ? 1 : 0), Splat(y + 1 < size.y ? 1 : 0)};
    const Sides along_z{Splat(z > 0 ? 1 : 0), Splat(z + 1 < size.z ? 1 : 0)};
    const Index start = step.image.offset(begin_.x, y, z);
    const Index count = end_.x - begin_.x;
    const Lane first = Splat(begin_.x == 0 ? 0 : -1);
    const Lane last = Splat(static_cast<float>(end_.x == size.x ? count - 1 : count));
    Lane columns = hn::Iota(LaneTag(), 0);
    for (Index x = 0; x < count; x += kLanes, columns = columns + Splat(kLanes)) {
      const auto at = [&](Field field, int dx, int dy, int dz) TUBULA_LANE_LAMBDA {
        return load(rows[dz + 1][dy + 1] + field * kPatchPitch + x + dx);
      };
      const Sides along_x{IfThenElseZero(columns > first, Splat(1)),
                          IfThenElseZero(columns < last, Splat(1))};
      const Lane value = at(kValue, 0, 0, 0);
      Lane change = inflow<kStencil>(at, along_x, along_y, along_z);
      if (step.momentum != 0)
        change = MulAdd(value - load(step.before + start + x, count - x), Splat(step.momentum), change);
      store(value + change, step.target + start + x, count - x);
    }
  }

  const DiffusionStep& step_;
  Index3 begin_;
  Index3 end_;
  float* ring_;
};

void diffuse_patch(const DiffusionStep& step, Index3 begin, Index3 end, float* ring) {
  static_assert(kPatchRingValues == (kPatchSize.y + 2) * 3 * kFieldCount * kPatchPitch);
  static_assert(kPatchMargin >= kLanes);
  Patch(step, begin, end, ring).diffuse();
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(diffuse_patch);

void diffuse_cpu(const Context& context, const DiffusionStep& step) {
  const Index3 size = step.image.size;
  const Grid<const float> patches{nullptr, patches_in(size)};
  parallel_for(context, patches.count(), 1, [&](Index patch, Index) {
    const Index3 begin = patches.voxel(patch) * kPatchSize;
    Index3 end = begin + kPatchSize;
    for (int axis = 0; axis < 3; ++axis) end[axis] = std::min(end[axis], size[axis]);
    const Buffer<float> ring(context, kPatchRingValues, Fill::zeros);
    const FlushDenormals flush;
    HWY_DYNAMIC_DISPATCH(diffuse_patch)(step, begin, end, ring.data());
  });
}

}  // namespace tubula
#endif
