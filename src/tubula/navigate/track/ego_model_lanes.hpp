// Where a ray meets the wall, and where that point is seen after a step.
#if defined(TUBULA_NAVIGATE_EGO_MODEL_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef TUBULA_NAVIGATE_EGO_MODEL_LANES
#undef TUBULA_NAVIGATE_EGO_MODEL_LANES
#else
#define TUBULA_NAVIGATE_EGO_MODEL_LANES
#endif

#include "tubula/compute/simd/lanes.hpp"
#include "tubula/navigate/track/ego_model.hpp"

TUBULA_LANES_BEGIN
namespace ego {

using namespace tracking;

struct Ray {
  Lane x;
  Lane y;
  Lane z;
};

TUBULA_LANE_FUNCTION Ray spread(const Vec3f& a) {
  return {Splat(a.x), Splat(a.y), Splat(a.z)};
}
TUBULA_LANE_FUNCTION Lane inner(const Ray& a, const Ray& b) {
  return MulAdd(a.x, b.x, MulAdd(a.y, b.y, a.z * b.z));
}
TUBULA_LANE_FUNCTION Ray scaled(const Ray& a, Lane factor) {
  return {a.x * factor, a.y * factor, a.z * factor};
}
/// a + b * factor.
TUBULA_LANE_FUNCTION Ray plus(const Ray& a, const Ray& b, Lane factor) {
  return {MulAdd(b.x, factor, a.x), MulAdd(b.y, factor, a.y), MulAdd(b.z, factor, a.z)};
}
TUBULA_LANE_FUNCTION Ray into(const Axes& axes, const Ray& a) {
  return {inner(spread(axes.right), a), inner(spread(axes.down), a), inner(spread(axes.ahead), a)};
}
TUBULA_LANE_FUNCTION Ray out_of(const Axes& axes, const Ray& a) {
  return plus(plus(scaled(spread(axes.right), a.x), spread(axes.down), a.y), spread(axes.ahead), a.z);
}

/// One over the distance to the wall along a unit ray.
TUBULA_LANE_FUNCTION Lane nearness(const Flight& flight, const Ray& ray) {
  constexpr float kLeast = 0.02F;
  const float room = 1 - dot(flight.across, flight.across);
  const Lane ahead = inner(ray, spread(flight.along));
  const Lane inward = inner(ray, spread(flight.across));
  const Lane root = Sqrt(Max(MulAdd(Splat(1) - ahead * ahead, Splat(room), inward * inward), Splat(0)));
  return Max((root - inward) * Splat(1 / room), Splat(kLeast));
}

/// From the camera after the step to the wall's point on `ray`, still in the axes before the step.
TUBULA_LANE_FUNCTION Ray after_shift(const Flight& flight, const Ray& ray, Lane near) {
  return plus(ray, spread(flight.shift), Neg(near));
}

}  // namespace ego
TUBULA_LANES_END

#endif
