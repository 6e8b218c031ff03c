#include "tubula/graph/lesions/reference_tubes.hpp"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/graph/lesions/clearance.cpp"
#include <hwy/foreach_target.h>

#include "tubula/compute/simd/lanes.hpp"

TUBULA_LANES_BEGIN

void find_clearances(const std::vector<ReferenceTubes::Ball>& balls, std::span<const Vec3f> places,
                     Clearance* found) {
  for (Index first = 0; first < std::ssize(places); first += kLanes) {
    const Index count = std::min(kLanes, std::ssize(places) - first);
    float along[3][kLanes] = {};
    for (Index i = 0; i < count; ++i) {
      for (int axis = 0; axis < 3; ++axis) along[axis][i] = places[first + i][axis];
    }
    Lane least = Splat(INFINITY);
    Lane nearest = Splat(0);
    for (Index number = 0; number < std::ssize(balls); ++number) {
      const ReferenceTubes::Ball& ball = balls[number];
      const Lane x = load(along[0]) - Splat(ball.centre.x);
      const Lane y = load(along[1]) - Splat(ball.centre.y);
      const Lane z = load(along[2]) - Splat(ball.centre.z);
      const Lane height = Sqrt(x * x + y * y + z * z) - Splat(ball.radius);
      const LaneMask is_nearer = height < least;
      nearest = IfThenElse(is_nearer, Splat(static_cast<float>(number)), nearest);
      least = IfThenElse(is_nearer, height, least);
    }
    float heights[kLanes];
    float numbers[kLanes];
    store(least, heights);
    store(nearest, numbers);
    for (Index i = 0; i < count; ++i) found[first + i] = {&balls[static_cast<Index>(numbers[i])], heights[i]};
  }
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(find_clearances);

std::vector<Clearance> clearances(const std::vector<ReferenceTubes::Ball>& balls,
                                  std::span<const Vec3f> places) {
  std::vector<Clearance> found(places.size());
  HWY_DYNAMIC_DISPATCH(find_clearances)(balls, places, found.data());
  return found;
}

}  // namespace tubula
#endif
