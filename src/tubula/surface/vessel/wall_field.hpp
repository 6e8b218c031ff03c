#pragma once

// The signed distance to the vessels' wall, on a grid of cubes that is fine enough for the thinnest. Only
// bricks near the lumen are stored. Lengths are in cells of that grid, and positions are its indices.

#include <array>
#include <memory>
#include <vector>

#include "tubula/core/tube_segment.hpp"
#include "tubula/surface/vessel/occupancy.hpp"

namespace tubula {

struct VesselShape {
  Graph graph;
  Occupancy occupancy;
  bool keeps_loose_pieces = false;  ///< Those of the occupancy that no centerline runs through.
};

class WallField {
 public:
  /// No vessel is thinner, so the cells that its axis runs through are inside.
  static constexpr float kLeastRadius = 0.9F;
  static constexpr int kRanks = 64;
  static constexpr int kSide = 8;
  static constexpr int kBrickCells = kSide * kSide * kSide;

  struct Cell {
    float distance = 0;            ///< Negative inside. It is true only near the wall.
    std::uint16_t sixteenths = 0;  ///< Of the nearest vessel's radius. 0 in a brick that is not stored.
    std::uint8_t rank = 0;         ///< Rises with the distance from the tubes of the graph.
    bool is_marked = false;        ///< Free for a search to use.

    bool is_stored() const { return sixteenths != 0; }
  };

  using Voxel = Vector3<int>;
  using Brick = std::array<Cell, kBrickCells>;

  WallField(const Context& context, const VesselShape& shape);

  const Geometry& grid() const { return grid_; }
  /// The finest side of the image's voxels.
  float voxel() const { return voxel_; }
  /// The centerlines, in cells.
  const std::vector<TubeSegment>& axes() const { return axes_; }
  /// The first cell of each stored brick.
  const std::vector<Voxel>& corners() const { return corners_; }

  static Voxel within_brick(int cell) { return {cell % kSide, cell / kSide % kSide, cell / (kSide * kSide)}; }

  /// It must lie on the grid, whose outermost bricks are never stored. Only stored cells may be changed.
  Cell& cell(const Voxel& at) const {
    return (*bricks_[numbers_[brick_of(at)]])[(at.z & 7) << 6 | (at.y & 7) << 3 | (at.x & 7)];
  }

  // These take any position.
  float operator()(const Vec3f& position) const;
  Vec3f gradient(const Vec3f& position) const;
  float radius(const Vec3f& position) const;
  /// Whether the image ends within a voxel or two of it.
  bool is_at_edge(const Vec3f& position) const;

 private:
  friend class WallSampler;

  Index brick_of(const Voxel& at) const {
    return (Index{at.z >> 3} * counts_.y + (at.y >> 3)) * counts_.x + (at.x >> 3);
  }
  Vec3f clamped(const Vec3f& position) const;

  Geometry grid_;
  Geometry image_;  ///< Without voxels if there is no mask.
  float voxel_ = 1;
  Index3 counts_;
  std::vector<TubeSegment> axes_;
  std::vector<std::int32_t> numbers_;  ///< For each brick of the grid. The first stands for all that are far.
  std::vector<std::unique_ptr<Brick>> bricks_;
  std::vector<Voxel> corners_;
};

}  // namespace tubula
