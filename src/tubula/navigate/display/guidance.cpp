#include "tubula/navigate/display/guidance.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tubula/compute/grid.hpp"
#include "tubula/core/message.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula {
namespace {

constexpr struct ApproachParameters {
  double max_distance_mm = 150;  ///< A target further from every airway is outside the chest.
  double easy_angle_deg = 50;    ///< The tip bends so far with a needle in it.
  double mm_per_degree = 0.3;    ///< Each degree more counts as this much depth.
  double stand_off_mm = 10;      ///< From the puncture point, to keep it in view.
} kApproach;

/// Calls `visit(position, is_on_rim)` for each set voxel.
template <class Visit>
void for_each_set_voxel(const Image& mask, const Visit& visit) {
  const auto grid = read_grid<std::uint8_t>(mask);
  const auto is_set = [&](const Index3& at) {
    return grid.contains(at.x, at.y, at.z) && grid(at.x, at.y, at.z) != 0;
  };
  const std::uint8_t* end = grid.data + grid.count();
  for (const auto* voxel = std::find(grid.data, end, 1); voxel != end; voxel = std::find(voxel + 1, end, 1)) {
    const Index3 at = grid.voxel(voxel - grid.data);
    bool is_inner = true;
    for (const Index3& step : {Index3{1, 0, 0}, Index3{0, 1, 0}, Index3{0, 0, 1}})
      is_inner = is_inner && is_set(at + step) && is_set(at - step);
    visit(mask.geometry().index_to_world(at.as<double>()), !is_inner);
  }
}

}  // namespace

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
  if (rim.empty()) throw input_error("the target's mask is empty; give one in which the target is not 0");

  // The centre of a curved target, or of several, can lie outside it.
  Target target{.centre = rim.front()};
  for_each_set_voxel(mask, [&, middle = sum / count](const Vec3& position, bool) {
    if (distance(position, middle) < distance(target.centre, middle)) target.centre = position;
  });
  const std::size_t stride = rim.size() / kMostPoints + 1;
  for (std::size_t i = 0; i < rim.size(); i += stride) target.rim.push_back(rim[i]);
  target.point_spacing = mask.geometry().coarsest_spacing() * std::sqrt(static_cast<double>(stride));
  return target;
}

Approach approach_to(const Wall& wall, const std::vector<Station>& stations, const Vec3& target) {
  const double gap = distance(station_near(stations, target).position, target);
  if (!(gap <= kApproach.max_distance_mm)) {
    throw input_error(
        "the target at {:g},{:g},{:g} is {:.4g} mm from the nearest airway; give one in the chest, in LPS",
        target.x, target.y, target.z, gap);
  }
  Approach approach;
  Index best = -1;
  double least = INFINITY;
  for (Index id = 0; id < std::ssize(stations); ++id) {
    const Station& station = stations[id];
    if (!station.reachable) continue;
    const Vec3 puncture = wall.exit(station.position, target).value_or(target);
    const double cosine = dot(normalized(target - station.position), station.ahead);
    const double angle = std::acos(std::clamp(cosine, -1.0, 1.0)) * 180 / std::numbers::pi;
    const double cost = distance(puncture, target) +
                        kApproach.mm_per_degree * std::max(0.0, angle - kApproach.easy_angle_deg) +
                        0.1 * std::abs(distance(station.position, puncture) - kApproach.stand_off_mm);
    if (cost >= least) continue;
    least = cost;
    best = id;
    approach.puncture = puncture;
    approach.angle = angle;
  }
  for (Index id = best; id >= 0; id = stations[id].before) {
    approach.route.points.push_back(stations[id].position);
    approach.route.radii.push_back(stations[id].radius);
  }
  std::ranges::reverse(approach.route.points);
  std::ranges::reverse(approach.route.radii);
  return approach;
}

}  // namespace tubula
