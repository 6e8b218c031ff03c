#pragma once

// Marching cubes (Lorensen and Cline, SIGGRAPH 1987), with set voxels joined wherever they touch.
//
// A cell's corners are the centres of 2x2x2 voxels, numbered x + 2y + 4z. The surface has a vertex on each
// edge from a set corner to an unset one.

#include <array>
#include <cstdint>

namespace tubula {

/// The edge along `axis` that lies at `u` on the next axis and at `v` on the one after, each 0 or 1.
constexpr int cell_edge(int axis, int u, int v) {
  return 4 * axis + u + 2 * v;
}

constexpr int axis_of_edge(int edge) {
  return edge / 4;
}

constexpr int lower_corner(int edge) {
  const int axis = axis_of_edge(edge);
  return (edge & 1) << (axis + 1) % 3 | (edge >> 1 & 1) << (axis + 2) % 3;
}

constexpr int upper_corner(int edge) {
  return lower_corner(edge) | 1 << axis_of_edge(edge);
}

/// The triangles of one cell around one vertex, counter-clockwise. Each is named by the edge of the vertex at
/// which it starts, and it ends where the next starts, in this cell or the following one.
struct Fan {
  std::uint8_t size = 0;
  std::array<std::uint8_t, 7> edges{};
};

struct CellSurface {
  std::array<Fan, 12> fans;
  /// With the vertices halfway along their edges: the volume that set voxels have in the cell, less the
  /// volume within the surface, shared among the vertices.
  float deficit = 0;
  /// Whether the set corners, or the unset ones, touch only diagonally somewhere.
  bool is_pinched = false;
};

/// By the bits of the set corners.
const std::array<CellSurface, 256>& cell_surfaces();

}  // namespace tubula
