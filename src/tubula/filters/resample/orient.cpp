#include "tubula/filters/resample/orient.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "tubula/compute/dispatch.hpp"
#include "tubula/compute/memory.hpp"
#include "tubula/core/error.hpp"
#include "tubula/filters/resample/orient_backend.hpp"

namespace tubula {
namespace {

/// A permutation of index axes, with flips: new axis k is old axis `source[k]`, reversed if `flipped[k]`.
struct AxisOrder {
  std::array<int, 3> source{0, 1, 2};
  std::array<bool, 3> flipped{};

  friend bool operator==(const AxisOrder&, const AxisOrder&) = default;
};

// The patient's axes, turned a little to break the tie for a scan at exactly 45 degrees.
constexpr std::array<Vec3, 3> kPatientAxes{Vec3{1, 1e-4, -2.3e-4}, Vec3{-1e-4, 1, 3.7e-4},
                                           Vec3{2.3e-4, -3.7e-4, 1}};

Geometry reordered(const Geometry& geometry, const AxisOrder& order) {
  Geometry result = geometry;
  Vec3 corner;
  for (int axis = 0; axis < 3; ++axis) {
    const int source = order.source[axis];
    result.size[axis] = geometry.size[source];
    result.spacing[axis] = geometry.spacing[source];
    result.direction[axis] = order.flipped[axis] ? -geometry.direction[source] : geometry.direction[source];
    if (order.flipped[axis]) corner[source] = static_cast<double>(geometry.size[source] - 1);
  }
  result.origin = geometry.index_to_world(corner);
  return result;
}

AxisOrder inverse(const AxisOrder& order) {
  AxisOrder result;
  for (int axis = 0; axis < 3; ++axis) {
    result.source[order.source[axis]] = axis;
    result.flipped[order.source[axis]] = order.flipped[axis];
  }
  return result;
}

Image reorder(const Context& context, const Image& image, const AxisOrder& order, const Geometry& geometry) {
  const Image source = to_device(context, image);
  if (order == AxisOrder{}) return source.with_geometry(geometry);

  const Index3& size = source.geometry().size;
  const Index3 source_step{1, size.x, size.x * size.y};
  Reordering plan{
      .size = geometry.size, .tile_axis = order.source[2] == 0 ? 2 : 1, .channels = source.channels()};
  for (int axis = 0; axis < 3; ++axis) {
    const Index step = source_step[order.source[axis]];
    plan.step[axis] = order.flipped[axis] ? -step : step;
    if (order.flipped[axis]) plan.first += (plan.size[axis] - 1) * step;
  }
  Image target = allocate_image(context, geometry, source.type(), source.channels());
  TUBULA_DISPATCH(reorder, context, source, plan, target);
  return target;
}

AxisOrder canonical_order(const Geometry& geometry) {
  const bool flat = geometry.dimension() == 2;
  AxisOrder best;
  double best_fit = -1;
  std::array<int, 3> along_patient{0, 1, 2};
  do {
    if (!flat && geometry.size[along_patient[2]] == 1) continue;
    AxisOrder order;
    double fit = 0;
    int axis = 0;
    for (int patient_axis = 0; patient_axis < 3; ++patient_axis) {
      const int source = along_patient[patient_axis];
      if (flat && source == 2) continue;
      const double cosine = dot(geometry.direction[source], kPatientAxes[patient_axis]);
      fit += std::abs(cosine);
      order.source[axis] = source;
      order.flipped[axis++] = cosine < 0;
    }
    if (fit > best_fit) {
      best_fit = fit;
      best = order;
    }
  } while (std::next_permutation(along_patient.begin(), along_patient.end()));
  return best;
}

}  // namespace

Geometry canonical_geometry(const Geometry& geometry) {
  return reordered(geometry, canonical_order(geometry));
}

Image to_canonical(const Context& context, const Image& image) {
  const AxisOrder order = canonical_order(image.geometry());
  return reorder(context, image, order, reordered(image.geometry(), order));
}

Image from_canonical(const Context& context, const Image& image, const Geometry& original) {
  const AxisOrder order = canonical_order(original);
  if (image.geometry().size != reordered(original, order).size) {
    throw Error(ErrorKind::usage, "from_canonical needs an image of the size that to_canonical gave");
  }
  return reorder(context, image, inverse(order), original);
}

Image stored_like(const Context& context, const Image& image, const Geometry& geometry) {
  return from_canonical(context, to_canonical(context, image), geometry);
}

}  // namespace tubula
