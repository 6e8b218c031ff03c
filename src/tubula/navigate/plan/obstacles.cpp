#include "tubula/navigate/plan/obstacles.hpp"

#include <utility>

#include "tubula/navigate/plan/mask_voxels.hpp"

namespace tubula {

Obstacles::Obstacles(KnownVessels vessels, const Target& target)
    : vessels_(std::move(vessels)), goal_(target.centre), lesion_(target.mask) {
  for_each_set_voxel(vessels_.mask, [&](const Vec3& position, bool is_on_rim) {
    if (is_on_rim && !is_set_at(lesion_, position)) rim_.push_back({position, position});
  });
  if (!rim_.empty()) index_.emplace(rim_);
}

double Obstacles::clearance_at(const Vec3& point) const {
  const Geometry& grid = vessels_.mask.geometry();
  const Vec3 apart =
      grid.world_to_index(rim_[index_->nearest(point).segment].start) - grid.world_to_index(point);
  Vec3 to_box;
  for (int axis = 0; axis < 3; ++axis) to_box[axis] = std::max(0.0, std::abs(apart[axis]) - 0.5);
  return norm(to_box * grid.spacing);
}

Passage Obstacles::passage_from(const Vec3& puncture) const {
  constexpr double kNeedleStride = 0.2;
  // The lungs' mask leaves out a bronchus with its wall and sheath.
  constexpr double kSheath = 3;
  const double depth = distance(puncture, goal_);
  const int steps = 1 + static_cast<int>(depth / kNeedleStride);
  const double stride = depth / steps;
  Passage passage;
  for (int step = 0; step <= steps; ++step) {
    const Vec3 point = puncture + (goal_ - puncture) * (static_cast<double>(step) / steps);
    if (is_set_at(lesion_, point)) continue;
    const std::uint8_t* blood = voxel_holding(vessels_.mask, point);
    const bool is_searched =
        vessels_.searched.empty() ? blood != nullptr : is_set_at(vessels_.searched, point);
    if (!is_searched && step * stride > kSheath) passage.unsearched += stride;
    if (blood != nullptr && *blood != 0) {
      passage.in_vessels += stride;
      passage.clearance = 0;
    } else if (index_) {
      passage.clearance = std::min(passage.clearance.value_or(HUGE_VAL), clearance_at(point));
    }
  }
  return passage;
}

}  // namespace tubula
