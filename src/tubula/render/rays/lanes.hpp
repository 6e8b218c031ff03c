// How rays read a volume and move through it: a packet of rays on the CPU, and one on the GPU.
#if defined(TUBULA_RENDER_RAY_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef TUBULA_RENDER_RAY_LANES
#undef TUBULA_RENDER_RAY_LANES
#else
#define TUBULA_RENDER_RAY_LANES
#endif

#include "tubula/compute/simd/lanes.hpp"
#include "tubula/render/rays/backend.hpp"

TUBULA_LANES_BEGIN
namespace rays {

#ifdef HWY_TARGET_INCLUDE
using Offsets = hn::Vec<hn::RebindToSigned<LaneTag>>;

TUBULA_LANE_FUNCTION Offsets to_offsets(Lane whole, int stride) {
  const hn::RebindToSigned<LaneTag> integers;
  return hn::ConvertTo(integers, whole) * hn::Set(integers, stride);
}
TUBULA_LANE_FUNCTION Lane gather(const float* data, Offsets offsets) {
  return hn::GatherIndex(LaneTag(), data, offsets);
}
TUBULA_LANE_FUNCTION Lane round_down(Lane a) {
  return hn::Floor(a);
}
#else
using Offsets = int;

TUBULA_LANE_FUNCTION Offsets to_offsets(Lane whole, int stride) {
  return static_cast<int>(whole) * stride;
}
TUBULA_LANE_FUNCTION Lane gather(const float* data, Offsets offset) {
#ifdef __CUDA_ARCH__
  return __ldg(data + offset);
#else
  return data[offset];
#endif
}
TUBULA_LANE_FUNCTION Lane round_down(Lane a) {
  return floorf(a);
}
#endif

inline constexpr float kVoxelsPerStep = 0.5F;
/// Samples taken before looking again whether the space is empty.
inline constexpr int kBurst = 4;

struct Triple {
  Lane x;
  Lane y;
  Lane z;
};

TUBULA_LANE_FUNCTION Triple splat(const Vec3f& a) {
  return {Splat(a.x), Splat(a.y), Splat(a.z)};
}
TUBULA_LANE_FUNCTION Triple scaled(const Triple& a, Lane factor) {
  return {a.x * factor, a.y * factor, a.z * factor};
}
TUBULA_LANE_FUNCTION Triple moved(const Triple& from, const Triple& step, Lane steps) {
  return {MulAdd(step.x, steps, from.x), MulAdd(step.y, steps, from.y), MulAdd(step.z, steps, from.z)};
}
TUBULA_LANE_FUNCTION Lane inner(const Triple& a, const Triple& b) {
  return MulAdd(a.x, b.x, MulAdd(a.y, b.y, a.z * b.z));
}
TUBULA_LANE_FUNCTION Triple unit(const Triple& a) {
  return scaled(a, ReciprocalSqrt(Max(inner(a, a), Splat(1e-36F))));
}
TUBULA_LANE_FUNCTION Triple choose(LaneMask mask, const Triple& yes, const Triple& no) {
  return {IfThenElse(mask, yes.x, no.x), IfThenElse(mask, yes.y, no.y), IfThenElse(mask, yes.z, no.z)};
}
TUBULA_LANE_FUNCTION Lane mix(Lane a, Lane b, Lane fraction) {
  return MulAdd(b - a, fraction, a);
}
/// Within 0..most. NaN becomes 0.
TUBULA_LANE_FUNCTION Lane bounded(Lane a, float most = 1) {
  return Min(IfThenElseZero(a > Splat(0), a), Splat(most));
}
TUBULA_LANE_FUNCTION Triple bounded(const Triple& a, const Vec3f& most) {
  return {bounded(a.x, most.x), bounded(a.y, most.y), bounded(a.z, most.z)};
}

TUBULA_LANE_FUNCTION Offsets offsets_of(const RayGrid& grid, const Triple& voxel) {
  return to_offsets(voxel.x, grid.stride.x) + to_offsets(voxel.y, grid.stride.y) +
         to_offsets(voxel.z, grid.stride.z);
}

/// Linear interpolation, with the edge value repeated outside.
TUBULA_LANE_FUNCTION Lane sample(const RayGrid& grid, const Triple& position) {
  const Triple at = bounded(position, grid.last);
  const Triple cell{Min(round_down(at.x), Splat(grid.last_cell.x)),
                    Min(round_down(at.y), Splat(grid.last_cell.y)),
                    Min(round_down(at.z), Splat(grid.last_cell.z))};
  const Offsets offsets = offsets_of(grid, cell);
  const auto along_x = [&](const float* row) TUBULA_LANE_LAMBDA {
    return mix(gather(row, offsets), gather(row + grid.stride.x, offsets), at.x - cell.x);
  };
  const auto along_y = [&](const float* slice) TUBULA_LANE_LAMBDA {
    return mix(along_x(slice), along_x(slice + grid.stride.y), at.y - cell.y);
  };
  return mix(along_y(grid.data), along_y(grid.data + grid.stride.z), at.z - cell.z);
}

TUBULA_LANE_FUNCTION Lane sample_row(const RowJob& job, const VoxelRow& row, Lane column) {
  const Triple at = moved(splat(row.first), splat(row.step), column);
  const Triple within = bounded(at, job.voxels.last);
  const Lane beyond = Max(Max(Abs(at.x - within.x), Abs(at.y - within.y)), Abs(at.z - within.z));
  return IfThenElse(beyond <= Splat(0.501F), sample(job.voxels, at), Splat(job.outside));
}

/// How much a voxel of a mask counts when it is smoothed. Those that smoothing would take away count more.
TUBULA_LANE_FUNCTION Lane mask_weight(Lane smoothed) {
  return Max(Splat(1),
             Splat(0.7F) / Max(smoothed, Splat(0.02F)) * bounded(MulAdd(smoothed, Splat(-5), Splat(2.9F))));
}

/// The part of a ray within the volume, in voxel indices. Places on it are counted in steps from `start`.
struct Ray {
  Triple start;
  Triple step;
  Triple per_step;
  Lane last;  ///< Negative if it misses the volume.
  Lane start_depth;
  Lane step_depth;
  Triple gaze;  ///< Its direction in camera axes, with z = 1.
  Triple face;  ///< Picks the index axis through whose face it comes in.
};

TUBULA_LANE_FUNCTION Triple place(const Ray& ray, Lane steps) {
  return moved(ray.start, ray.step, steps);
}
TUBULA_LANE_FUNCTION Lane depth_at(const Ray& ray, Lane steps) {
  return MulAdd(steps, ray.step_depth, ray.start_depth);
}

TUBULA_LANE_FUNCTION Ray ray_through(const RayJob& job, const RayView& view, Lane column, Lane row) {
  const Lane zero = Splat(0);
  const Lane one = Splat(1);
  const Lane x = (column - Splat(job.cx)) * Splat(job.per_fx);
  const Lane y = (row - Splat(job.cy)) * Splat(job.per_fy);
  const Triple aside = moved(scaled(splat(view.right), x), splat(view.down), y);
  const Triple eye = moved(splat(view.eye), aside, job.parallel ? one : zero);
  const Triple direction = moved(splat(view.ahead), aside, job.parallel ? zero : one);

  Ray ray;
  ray.gaze = {job.parallel ? zero : x, job.parallel ? zero : y, one};
  ray.step_depth = Splat(kVoxelsPerStep) * ReciprocalSqrt(inner(direction, direction));
  ray.step = scaled(direction, ray.step_depth);
  const auto inverse = [&](Lane a)
                           TUBULA_LANE_LAMBDA { return one / CopySign(Max(Abs(a), Splat(1e-12F)), a); };
  ray.per_step = {inverse(ray.step.x), inverse(ray.step.y), inverse(ray.step.z)};

  Lane leave = Splat(1e30F);
  const auto clip = [&](Lane from, Lane per_step, float last) TUBULA_LANE_LAMBDA {
    const Lane low = (Splat(-0.5F) - from) * per_step;
    const Lane high = (Splat(last + 0.5F) - from) * per_step;
    leave = Min(leave, Max(low, high));
    return Min(low, high);
  };
  const Vec3f& last = job.voxels.last;
  const Triple entries{clip(eye.x, ray.per_step.x, last.x), clip(eye.y, ray.per_step.y, last.y),
                       clip(eye.z, ray.per_step.z, last.z)};
  const Lane entry = Max(Max(entries.x, entries.y), entries.z);
  ray.face = {IfThenElseZero(entries.x == entry, one), IfThenElseZero(entries.y == entry, one),
              IfThenElseZero(entries.z == entry, one)};
  const Lane first = Max(entry, zero);
  ray.start = moved(eye, ray.step, first);
  ray.start_depth = first * ray.step_depth;
  // The bound holds whatever rounding does to a ray from very far away.
  ray.last = IfThenElse(leave >= first,
                        bounded(leave - first, (last.x + last.y + last.z + 3) / kVoxelsPerStep), Splat(-1));
  return ray;
}

/// Moves the active rays that are in a brick or block with nothing above `floor` on by whole steps, to their
/// first place beyond it. Returns the active ones that have to look where they are.
TUBULA_LANE_FUNCTION LaneMask skip_empty(const RayJob& job, const Ray& ray, Lane floor, LaneMask active,
                                         Lane& steps) {
  const auto coarser = [](const Triple& a) TUBULA_LANE_LAMBDA {
    const Triple part = scaled(a, Splat(1.0F / kBrickSide));
    return Triple{round_down(part.x), round_down(part.y), round_down(part.z)};
  };
  const Triple brick = coarser(bounded(place(ray, steps), job.voxels.last));
  const LaneMask empty = And(active, gather(job.bricks.data, offsets_of(job.bricks, brick)) <= floor);
  if (!Any(empty)) return active;

  const Triple block = coarser(brick);
  const LaneMask wide = gather(job.blocks.data, offsets_of(job.blocks, block)) <= floor;
  const Lane side = IfThenElse(wide, Splat(kBrickSide * kBrickSide), Splat(kBrickSide));
  const Triple corner = scaled(choose(wide, block, brick), side);
  const auto exit = [&](Lane low, Lane start, Lane per_step) TUBULA_LANE_LAMBDA {
    return (low + IfThenElseZero(per_step > Splat(0), side) - start) * per_step;
  };
  const Lane leave =
      Min(Min(exit(corner.x, ray.start.x, ray.per_step.x), exit(corner.y, ray.start.y, ray.per_step.y)),
          exit(corner.z, ray.start.z, ray.per_step.z));
  steps = steps + IfThenElseZero(empty, Max(Splat(1), Neg(round_down(steps - leave))));
  return And(active, Not(empty));
}

/// Where the values pass `level` within the step before `steps`.
TUBULA_LANE_FUNCTION Lane crossing(const RayJob& job, const Ray& ray, Lane level, Lane steps) {
  Lane near = Max(steps - Splat(1), Splat(0));
  Lane far = steps;
  Lane near_excess = sample(job.voxels, place(ray, near)) - level;
  Lane far_excess = sample(job.voxels, place(ray, far)) - level;
  const auto guess = [&]() TUBULA_LANE_LAMBDA {
    return mix(near, far, bounded(near_excess / (near_excess - far_excess)));
  };
  for (int round = 0; round < 2; ++round) {
    const Lane middle = guess();
    const Lane excess = sample(job.voxels, place(ray, middle)) - level;
    const LaneMask passed = excess * far_excess > Splat(0);
    far = IfThenElse(passed, middle, far);
    far_excess = IfThenElse(passed, excess, far_excess);
    near = IfThenElse(passed, near, middle);
    near_excess = IfThenElse(passed, near_excess, excess);
  }
  return guess();
}

/// Moves the active rays to their first sample above `level`, and returns those that have one.
TUBULA_LANE_FUNCTION LaneMask seek_matter(const RayJob& job, const Ray& ray, Lane level, LaneMask active,
                                          Lane& steps) {
  LaneMask seeking = And(active, steps <= ray.last);
  while (Any(seeking)) {
    if (Any(skip_empty(job, ray, level, seeking, steps))) {
      for (int i = 0; i < kBurst && Any(seeking); ++i) {
        seeking = And(seeking, Not(sample(job.voxels, place(ray, steps)) > level));
        steps = steps + IfThenElseZero(seeking, Splat(1));
      }
    }
    seeking = And(seeking, steps <= ray.last);
  }
  return And(active, steps <= ray.last);
}

/// The same for all rays, in strides as long as the style's `steepest` allows.
TUBULA_LANE_FUNCTION LaneMask stride_to_matter(const RayJob& job, const Ray& ray, Lane level, Lane& steps) {
  const Lane steps_per_value = Splat(1 / (job.style.steepest * kVoxelsPerStep));
  for (LaneMask seeking = steps <= ray.last; Any(seeking); seeking = And(seeking, steps <= ray.last)) {
    const Lane room = level - sample(job.voxels, place(ray, steps));
    seeking = And(seeking, room >= Splat(0));
    steps = steps + IfThenElseZero(seeking, Max(Splat(1), room * steps_per_value));
  }
  return steps <= ray.last;
}

}  // namespace rays
TUBULA_LANES_END

#endif
