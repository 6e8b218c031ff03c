#if defined(TUBULA_SEGMENT_PAINT_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef TUBULA_SEGMENT_PAINT_LANES
#undef TUBULA_SEGMENT_PAINT_LANES
#else
#define TUBULA_SEGMENT_PAINT_LANES
#endif

#include "tubula/compute/simd/lanes.hpp"
#include "tubula/segment/tubes/paint.hpp"

TUBULA_LANES_BEGIN

/// Whether the stroke sets voxels of these values at these places along one row.
TUBULA_LANE_FUNCTION LaneMask is_painted(const Stroke& stroke, Lane x, float y, float z, Lane value) {
  const Vec3f run = stroke.to - stroke.from;
  const Vec3f along = run / (dot(run, run) + 1e-6F * stroke.reach * stroke.reach);
  const Lane dx = x - Splat(stroke.from.x);
  const float dy = y - stroke.from.y;
  const float dz = z - stroke.from.z;
  const Lane share =
      Min(Max(MulAdd(dx, Splat(along.x), Splat(dy * along.y + dz * along.z)), Splat(0)), Splat(1));
  const Lane ex = MulAdd(share, Splat(-run.x), dx);
  const Lane ey = MulAdd(share, Splat(-run.y), Splat(dy));
  const Lane ez = MulAdd(share, Splat(-run.z), Splat(dz));
  const Lane squared = MulAdd(ex, ex, MulAdd(ey, ey, ez * ez));
  return squared < IfThenElse(And(value > Splat(stroke.level), value < Splat(stroke.ceiling)),
                              Splat(stroke.reach * stroke.reach), Splat(stroke.core * stroke.core));
}

TUBULA_LANES_END

#endif
