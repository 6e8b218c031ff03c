// Where a ray meets the wall, and where that point is seen after a step.
#if defined(TUBULA_NAVIGATE_EGO_MODEL_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef TUBULA_NAVIGATE_EGO_MODEL_LANES
#undef TUBULA_NAVIGATE_EGO_MODEL_LANES
#else
#define TUBULA_NAVIGATE_EGO_MODEL_LANES
#endif

#include "tubula/navigate/track/ego_model.hpp"
#include "tubula/render/rays/lanes.hpp"

TUBULA_LANES_BEGIN
namespace ego {

using namespace tracking;

using Ray = rays::Triple;
using rays::splat;
TUBULA_LANE_FUNCTION Ray into(const Axes& axes, const Ray& a) {
  return {inner(splat(axes.right), a), inner(splat(axes.down), a), inner(splat(axes.ahead), a)};
}
TUBULA_LANE_FUNCTION Ray out_of(const Axes& axes, const Ray& a) {
  return rays::moved(rays::moved(scaled(splat(axes.right), a.x), splat(axes.down), a.y), splat(axes.ahead),
                     a.z);
}

/// One over the distance to the wall along a unit ray.
TUBULA_LANE_FUNCTION Lane nearness(const StepModel& model, const Ray& ray) {
  constexpr float kLeast = 0.02F;
  const float room = 1 - dot(model.across, model.across);
  const Lane ahead = inner(ray, splat(model.along));
  const Lane inward = inner(ray, splat(model.across));
  const Lane root = Sqrt(Max(MulAdd(Splat(1) - ahead * ahead, Splat(room), inward * inward), Splat(0)));
  return Max((root - inward) * Splat(1 / room), Splat(kLeast));
}

/// From the camera after the step to the wall's point on `ray`, still in the axes before the step.
TUBULA_LANE_FUNCTION Ray after_shift(const StepModel& model, const Ray& ray, Lane near) {
  return rays::moved(ray, splat(model.shift), Neg(near));
}

}  // namespace ego
TUBULA_LANES_END

#endif
