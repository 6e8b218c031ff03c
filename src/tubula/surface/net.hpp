#pragma once

#include <span>

#include "tubula/core/mesh.hpp"
#include "tubula/filters/binary/bit_mask.hpp"

namespace tubula {

/// The face between a set voxel and an unset one. The surface has a vertex for each.
struct VoxelFace {
  Vec3f centre;             ///< In voxel indices.
  std::uint8_t axis = 0;    ///< The one that it is at right angles to.
  std::int8_t outward = 1;  ///< The way along that axis, 1 or -1.
  bool is_thin = false;     ///< Whether it is a side of a vessel that is one voxel wide.
  bool is_at_gap = false;   ///< Whether another face looks at it across one voxel.
  bool is_pinched = false;  ///< Whether voxels beside it touch only diagonally.
  /// Its share of the volume that the surface through the centres lacks, in voxels.
  float deficit = 0;
};

/// The vertices of a surface and how they are joined, in host memory.
struct SurfaceNet {
  static constexpr Index kPiece = 8192;  ///< Vertices for one thread at a time.

  Buffer<VoxelFace> faces;
  Buffer<Index> ring_starts;
  Buffer<std::int32_t> rings;

  Index size() const { return faces.size(); }

  /// The neighbours of a vertex, counter-clockwise as seen from outside if the axes are right-handed.
  std::span<const std::int32_t> ring(Index vertex) const {
    return {rings.data() + ring_starts.data()[vertex], rings.data() + ring_starts.data()[vertex + 1]};
  }
};

/// The context must be the CPU's.
SurfaceNet surface_net(const Context& context, const BitGrid& bits);

/// `mirrored` is for axes that are left-handed.
std::vector<Triangle> triangles_of(const Context& context, const SurfaceNet& net, bool mirrored);

}  // namespace tubula
