#pragma once

#include <optional>
#include <span>

#include "tubula/render/ray_caster.hpp"

namespace tubula {

/// The smooth surface of an airway, to be looked at and to keep a camera within.
class Wall {
 public:
  /// On the host. Given the CT on the mask's grid, the wall is placed between voxels by its grey values.
  Wall(const Context& context, const Image& mask, const Image& scan = {});

  RayFrames view(std::span<const Pose> poses, const Lens& lens, RayOutputs outputs) const;

  bool holds(const Vec3& point) const;

  /// Where a camera in the lumen ends up that heads for `to`, sliding along any wall that it meets.
  Vec3 slide(const Vec3& from, const Vec3& to) const;

  /// Where the straight line from a point in the lumen first leaves it, if it does.
  std::optional<Vec3> exit(const Vec3& from, const Vec3& to) const;

 private:
  /// 0 on the wall, and about -0.5 in the lumen and 0.5 in the tissue.
  double solidity(const Vec3& point) const;

  RayCaster caster_;
  Image host_;
};

}  // namespace tubula
