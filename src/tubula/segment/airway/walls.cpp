#include "tubula/segment/airway/walls.hpp"

#include <algorithm>
#include <numbers>

#include "tubula/core/vector_math.hpp"

namespace tubula::airway {
namespace {

constexpr struct WallProbeParameters {
  float narrow_reach_mm = 5.5F;  ///< To the wall of a segmental bronchus,
  float wide_reach_mm = 30;      ///< and across a trachea.
  float free_radius_mm = 2;      ///< Further out, a ray meets a vessel anywhere in the lung,
  float penalty_hu_per_mm = 80;  ///< so a wall there counts for less.
  float solid_wall_hu = -450;    ///< Closes a wide lumen at any distance.
  float thin_wall_hu = -720;     ///< Closes one
  float pure_air_hu = -900;      ///< that is darker than this,
  float thin_wall_reach_mm = 9;  ///< within this distance.
  float dip_hu = 150;            ///< A ray that falls this far has passed something thin.
} kProbe;

float penalty(float distance) {
  return kProbe.penalty_hu_per_mm * std::max(distance - kProbe.free_radius_mm, 0.0F);
}

}  // namespace

WallProbe::WallProbe(const Scan& scan)
    : scan_(scan),
      narrow_margin_(margin_for(kProbe.narrow_reach_mm)),
      wide_margin_(margin_for(kProbe.wide_reach_mm)) {
  std::size_t most_steps = 0;
  for (int axis = 0; axis < kAxes; ++axis) {
    narrow_.at(axis) = make_fan(axis, kProbe.narrow_reach_mm);
    wide_.at(axis) = make_fan(axis, kProbe.wide_reach_mm);
    most_steps = std::max(most_steps, std::ranges::max(narrow_[axis], {}, &std::vector<Step>::size).size());
  }
  for (int axis = 0; axis < kAxes; ++axis) {
    for (int ray = 0; ray < kRays; ++ray) {
      const std::vector<Step>& own = narrow_[axis][ray];
      std::vector<StepsOfFour>& shared = narrow_in_fours_[axis][ray / 4];
      shared.resize(most_steps);
      for (std::size_t k = 0; k < most_steps; ++k) {
        shared[k].offsets[ray % 4] = k < own.size() ? own[k].offset : 0;
        shared[k].penalties[ray % 4] = k < own.size() ? own[k].penalty : INFINITY;
      }
    }
  }
}

WallProbe::Fan WallProbe::make_fan(int axis, float reach) const {
  constexpr float kStride = 0.5F;
  const Vec3f normal = normalized(scan_.place_of(kSteps.at(axis)));
  const Vec3f u = perpendicular(normal);
  const Vec3f v = cross(normal, u);
  Fan fan;
  for (int ray = 0; ray < kRays; ++ray) {
    // Successive rays point far apart, so that an open side is met early.
    const float angle = 2 * std::numbers::pi_v<float> * static_cast<float>(ray * 5) / kRays;
    const Vec3f direction = u * std::cos(angle) + v * std::sin(angle);
    Index3 last;
    for (int k = 1; static_cast<float>(k) * kStride <= reach; ++k) {
      const float distance = static_cast<float>(k) * kStride;
      const Index3 shift = scan_.voxel_at(direction * distance);
      if (shift == last) continue;
      fan.at(ray).push_back({shift.as<std::int16_t>(), distance, penalty(distance),
                             scan_.values.offset(shift.x, shift.y, shift.z)});
      last = shift;
    }
  }
  return fan;
}

Index3 WallProbe::margin_for(float reach) const {
  return (Vec3f{reach, reach, reach} / scan_.spacing).as<Index>() + Index3{1, 1, 1};
}

float WallProbe::clamped_value(const Index3& voxel, const Step& step) const {
  Index3 target = voxel + step.shift.as<Index>();
  for (int axis = 0; axis < 3; ++axis)
    target[axis] = std::clamp<Index>(target[axis], 0, scan_.values.size[axis] - 1);
  return scan_[target];
}

float WallProbe::narrow_wall(const Index3& voxel, int axis, float least) const {
  const bool room = has_room(voxel, narrow_margin_);
  const float* centre = &scan_.values(voxel.x, voxel.y, voxel.z);
  float lowest = kSolid;
  float second = kSolid;
  // Four whole rays at a time take less than the mispredicted branches that would cut each one short.
  for (int group = 0; group < kRays / 4; ++group) {
    std::array<float, 4> crests{};
    crests.fill(*centre - scan_.min_wall_contrast);
    const auto meet = [&](int ray, float value, float cost) {
      crests[ray] = std::max(crests[ray], std::min(value, kSolid) - cost);
    };
    if (room) {
      for (const StepsOfFour& steps : narrow_in_fours_[axis][group]) {
        for (int ray = 0; ray < 4; ++ray) meet(ray, centre[steps.offsets[ray]], steps.penalties[ray]);
      }
    } else {
      for (int ray = 0; ray < 4; ++ray) {
        for (const Step& step : narrow_[axis][4 * group + ray])
          meet(ray, clamped_value(voxel, step), step.penalty);
      }
    }
    for (const float crest : crests) {
      second = std::min(second, std::max(lowest, crest));
      lowest = std::min(lowest, crest);
    }
    if (lowest + second <= 2 * (*centre + least)) return 0;
  }
  return (lowest + second) / 2 - *centre;
}

std::optional<float> WallProbe::wide_wall(const Index3& voxel, int axis) const {
  const bool room = has_room(voxel, wide_margin_);
  const float* centre = &scan_.values(voxel.x, voxel.y, voxel.z);
  // Around pure air, a thin wall will do if it is near.
  const float thin_reach = *centre < kProbe.pure_air_hu ? kProbe.thin_wall_reach_mm : 0;
  float nearest = kProbe.wide_reach_mm;
  for (const std::vector<Step>& ray : wide_[axis]) {
    float crest = *centre;
    bool closed = false;
    for (const Step& step : ray) {
      const float value = room ? centre[step.offset] : clamped_value(voxel, step);
      if (value < crest - kProbe.dip_hu && crest > kAir) break;
      crest = std::max(crest, value);
      closed = value > (step.distance < thin_reach ? kProbe.thin_wall_hu : kProbe.solid_wall_hu);
      if (!closed) continue;
      nearest = std::min(nearest, step.distance);
      break;
    }
    if (!closed) return std::nullopt;
  }
  return nearest;
}

}  // namespace tubula::airway
