#pragma once

#include <optional>

#include "tubula/segment/airway/grid.hpp"

namespace tubula::airway {

/// Quick looks for a wall around a voxel, along fans of rays that are rounded to voxels beforehand. There is
/// a fan across each of the `kAxes` axes.
class WallProbe {
 public:
  explicit WallProbe(const Scan& scan);

  /// How far the weakest parts of a close wall across `axis` rise above the voxel. It gives up, with 0,
  /// as soon as that cannot exceed `least`.
  float narrow_wall(const Index3& voxel, int axis, float least) const;

  /// The distance to the nearest point of a wall that encloses the voxel across `axis`, however wide.
  std::optional<float> wide_wall(const Index3& voxel, int axis) const;

 private:
  static constexpr int kRays = 12;

  struct Step {
    Vector3<std::int16_t> shift;
    float distance;
    float penalty;
    Index offset;
  };
  using Fan = std::array<std::vector<Step>, kRays>;

  /// The same steps of four rays side by side. Those past the end of a ray cost infinitely much.
  struct StepsOfFour {
    std::array<Index, 4> offsets;
    std::array<float, 4> penalties;
  };

  Fan make_fan(int axis, float reach) const;
  Index3 margin_for(float reach) const;
  bool has_room(const Index3& voxel, const Index3& margin) const {
    return scan_.contains(voxel - margin) && scan_.contains(voxel + margin);
  }
  float clamped_value(const Index3& voxel, const Step& step) const;

  const Scan& scan_;
  Index3 narrow_margin_;
  Index3 wide_margin_;
  std::array<Fan, kAxes> narrow_;
  std::array<std::array<std::vector<StepsOfFour>, kRays / 4>, kAxes> narrow_in_fours_;
  std::array<Fan, kAxes> wide_;
};

}  // namespace tubula::airway
