#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <vector>

#include "tubula/compute/grid.hpp"
#include "tubula/filters/resample/sampler.hpp"

namespace tubula::airway {

// In Hounsfield units.
inline constexpr float kPadding = -1400;  ///< Anything darker was not scanned.
inline constexpr float kAir = -750;       ///< A wide lumen is darker.
inline constexpr float kSolid = -100;     ///< Blood, fat and bone make no better a wall than this.

/// A CT on the host. Places are lengths along its index axes, from voxel 0,0,0.
struct Scan {
  Scan(const Image& host_floats, float least_rise)
      : values(read_grid<float>(host_floats)),
        spacing(host_floats.geometry().spacing.as<float>()),
        sample(host_floats),
        min_wall_contrast(least_rise) {}

  Grid<const float> values;
  Vec3f spacing;
  Sampler sample;
  float min_wall_contrast;  ///< How far a wall must rise above its lumen to count for an airway.

  Vec3f place_of(const Index3& voxel) const { return voxel.as<float>() * spacing; }
  Index3 voxel_at(const Vec3f& place) const {
    return {std::lround(place.x / spacing.x), std::lround(place.y / spacing.y),
            std::lround(place.z / spacing.z)};
  }
  Index3 nearest_voxel(const Vec3f& place) const {
    Index3 voxel = voxel_at(place);
    for (int axis = 0; axis < 3; ++axis)
      voxel[axis] = std::clamp<Index>(voxel[axis], 0, values.size[axis] - 1);
    return voxel;
  }
  bool contains(const Index3& voxel) const { return values.contains(voxel.x, voxel.y, voxel.z); }
  bool is_inner(const Index3& voxel) const {
    return contains(voxel - Index3{1, 1, 1}) && contains(voxel + Index3{1, 1, 1});
  }
  float operator[](const Index3& voxel) const { return values(voxel.x, voxel.y, voxel.z); }
};

/// A number for each voxel, at first 0. Memory is taken in bricks, where it is written.
class SparseGrid {
 public:
  explicit SparseGrid(const Index3& size)
      : bricks_across_(size / kSide + Index3{1, 1, 1}),
        bricks_(bricks_across_.x * bricks_across_.y * bricks_across_.z) {}

  std::int32_t get(const Index3& voxel) const {
    const auto& brick = bricks_[brick_of(voxel)];
    return brick ? (*brick)[cell_of(voxel)] : 0;
  }
  /// The numbers of the cube of 27 voxels around one that is not on the image's edge, with x fastest.
  std::array<std::int32_t, 27> around(const Index3& voxel) const {
    static constexpr Brick kEmpty{};
    std::array<std::int32_t, 27> numbers;  // NOLINT(cppcoreguidelines-pro-type-member-init): all are set.
    auto* number = numbers.data();
    for (Index z = voxel.z - 1; z <= voxel.z + 1; ++z) {
      for (Index y = voxel.y - 1; y <= voxel.y + 1; ++y) {
        for (Index x = voxel.x - 1; x <= voxel.x + 1; ++x) {
          const Brick* brick = bricks_[brick_of({x, y, z})].get();
          *number++ = (brick != nullptr ? *brick : kEmpty)[cell_of({x, y, z})];
        }
      }
    }
    return numbers;
  }
  void set(const Index3& voxel, std::int32_t value) {
    auto& brick = bricks_[brick_of(voxel)];
    if (!brick) brick = std::make_unique<Brick>();
    (*brick)[cell_of(voxel)] = value;
  }

  /// Gives `value` to those of the 27 voxels around one that are 0. It is not on the image's edge.
  void fill_around(const Index3& voxel, std::int32_t value) {
    make_room(voxel - Index3{1, 1, 1}, voxel + Index3{1, 1, 1});
    for (Index z = voxel.z - 1; z <= voxel.z + 1; ++z) {
      for (Index y = voxel.y - 1; y <= voxel.y + 1; ++y) {
        for (Index x = voxel.x - 1; x <= voxel.x + 1; ++x) {
          std::int32_t& number = (*bricks_[brick_of({x, y, z})])[cell_of({x, y, z})];
          number = number == 0 ? value : number;
        }
      }
    }
  }

  /// Afterwards, several threads may set different voxels from `first` to `last`, as far as the grid has
  /// them.
  void make_room(const Index3& first, const Index3& last) {
    for (Index z = std::max<Index>(first.z, 0) / kSide; z <= std::min(last.z / kSide, bricks_across_.z - 1);
         ++z) {
      for (Index y = std::max<Index>(first.y, 0) / kSide; y <= std::min(last.y / kSide, bricks_across_.y - 1);
           ++y) {
        for (Index x = std::max<Index>(first.x, 0) / kSide;
             x <= std::min(last.x / kSide, bricks_across_.x - 1); ++x) {
          auto& brick = bricks_[brick_of(Index3{x, y, z} * kSide)];
          if (!brick) brick = std::make_unique<Brick>();
        }
      }
    }
  }

 private:
  static constexpr Index kSide = 8;
  using Brick = std::array<std::int32_t, kSide * kSide * kSide>;

  Index brick_of(const Index3& voxel) const {
    return ((voxel.z >> 3) * bricks_across_.y + (voxel.y >> 3)) * bricks_across_.x + (voxel.x >> 3);
  }
  static Index cell_of(const Index3& voxel) {
    return (voxel.z & 7) << 6 | (voxel.y & 7) << 3 | (voxel.x & 7);
  }

  Index3 bricks_across_;
  std::vector<std::unique_ptr<Brick>> bricks_;
};

/// The lines through a voxel and its 26 neighbours.
inline constexpr int kAxes = 13;

/// The steps to those neighbours. Steps `k` and `k + kAxes` are opposite.
inline constexpr auto kSteps = [] {
  std::array<Index3, std::size_t{2} * kAxes> steps;
  for (Index axis = 0; axis < kAxes; ++axis) {
    const Index code = kAxes + 1 + axis;
    steps[axis] = {code % 3 - 1, code / 3 % 3 - 1, code / 9 - 1};
    steps[axis + kAxes] = -steps[axis];
  }
  return steps;
}();

inline constexpr std::array<Index3, 6> kFaceSteps{
    {{1, 0, 0}, {-1, 0, 0}, {0, 1, 0}, {0, -1, 0}, {0, 0, 1}, {0, 0, -1}}};

}  // namespace tubula::airway
