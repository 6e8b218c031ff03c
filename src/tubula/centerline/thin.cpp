#include "tubula/centerline/thin.hpp"

#include <algorithm>
#include <cmath>

#include "tubula/centerline/thin_backend.hpp"
#include "tubula/compute/dispatch.hpp"
#include "tubula/filters/orient.hpp"

namespace tubula {
namespace {

ThinSchedule plan_schedule(const Geometry& geometry) {
  // Coarse periods keep the last digits of a file's spacing from changing the skeleton.
  constexpr double kFinestPeriod = 100;
  constexpr double kLargestRatio = 1000;
  const AxisOrder order = canonical_order(geometry);
  ThinSchedule schedule{.dimension = geometry.dimension()};
  for (int axis = 0; axis < 3; ++axis) {
    const int source = order.source[axis];
    const double ratio = std::min(geometry.spacing[source] / geometry.finest_spacing(), kLargestRatio);
    schedule.image_axis[axis] = source;
    schedule.first_side[axis] = order.flipped[axis] ? -1 : 1;
    schedule.period[axis] = std::lround(kFinestPeriod * ratio);
    if (order.flipped[axis] && geometry.size[source] % 2 == 0) schedule.flipped_parities |= 1 << source;
  }
  return schedule;
}

}  // namespace

Image thin(const Context& context, const Image& mask) {
  const BitMask bits = pack_bits(context, mask);
  TUBULA_DISPATCH(thin, context, bits.grid(), plan_schedule(mask.geometry()));
  return unpack_bits(context, bits, mask.geometry());
}

}  // namespace tubula
