#include "tubula/navigate/plan/target.hpp"

#include <cmath>
#include <numbers>

#include "tubula/navigate/plan/mask_voxels.hpp"

namespace tubula {

Target target_at(const Vec3& point) {
  constexpr double kRadius = 2.5;
  constexpr int kPoints = 200;
  constexpr double kGoldenAngle = 2.399963;
  Target target{.centre = point, .point_spacing = kRadius * std::sqrt(4 * std::numbers::pi / kPoints)};
  for (int i = 0; i < kPoints; ++i) {
    const double z = (2 * i + 1.0) / kPoints - 1;
    const double ring = std::sqrt(1 - z * z);
    target.rim.push_back(
        point + Vec3{ring * std::cos(kGoldenAngle * i), ring * std::sin(kGoldenAngle * i), z} * kRadius);
  }
  return target;
}

Target target_in(const Image& mask) {
  constexpr std::size_t kMostPoints = 5000;
  Vec3 sum;
  double count = 0;
  std::vector<Vec3> rim;
  for_each_set_voxel(mask, [&](const Vec3& position, bool is_on_rim) {
    sum += position;
    ++count;
    if (is_on_rim) rim.push_back(position);
  });

  // The centre of a curved target, or of several, can lie outside it.
  Target target{.centre = rim.front(), .mask = mask};
  for_each_set_voxel(mask, [&, middle = sum / count](const Vec3& position, bool) {
    if (distance(position, middle) < distance(target.centre, middle)) target.centre = position;
  });
  const std::size_t stride = rim.size() / kMostPoints + 1;
  for (std::size_t i = 0; i < rim.size(); i += stride) target.rim.push_back(rim[i]);
  target.point_spacing = mask.geometry().coarsest_spacing() * std::sqrt(static_cast<double>(stride));
  return target;
}

}  // namespace tubula
