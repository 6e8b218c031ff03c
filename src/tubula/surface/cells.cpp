#include "tubula/surface/cells.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "tubula/core/vector_math.hpp"

namespace tubula {
namespace {

using CellTriangle = std::array<int, 3>;
constexpr int kEdges = 12;
constexpr int kNone = -1;

/// From the centre of the cell.
Vec3 midpoint(int edge) {
  Vec3 point;
  for (int axis = 0; axis < 3; ++axis)
    point[axis] = axis == axis_of_edge(edge) ? 0 : (lower_corner(edge) >> axis & 1) - 0.5;
  return point;
}

int edge_between(int corner, int other) {
  const int axis = std::countr_zero(static_cast<unsigned>(corner ^ other));
  return cell_edge(axis, corner >> (axis + 1) % 3 & 1, corner >> (axis + 2) % 3 & 1);
}

double cone_volume(const CellTriangle& triangle) {
  return dot(midpoint(triangle[0]), cross(midpoint(triangle[1]), midpoint(triangle[2]))) / 6;
}

/// Where the surface meets the faces of a cell. It depends on each face alone, so neighbours agree.
struct Outline {
  std::array<int, kEdges> next{};  ///< The edge that follows each.
  double area_inside = 0;
};

Outline outline_of(int set_corners) {
  Outline outline;
  outline.next.fill(kNone);
  for (int face = 0; face < 6; ++face) {
    const int axis = face / 2;
    const int base = (face % 2) << axis;
    const int u = 1 << (axis + 1) % 3;
    const int v = 1 << (axis + 2) % 3;
    std::array corners{base, base | u, base | u | v, base | v};
    if (face % 2 == 0) std::ranges::reverse(corners);
    const auto corner = [&](int step) { return corners.at(step % 4); };
    const auto is_set = [&](int step) { return (set_corners >> corner(step) & 1) != 0; };

    // Each run of unset corners is cut off by itself, which joins set corners across a diagonal.
    double area = is_set(0) || is_set(1) || is_set(2) || is_set(3) ? 1 : 0;
    for (int before = 0; before < 4; ++before) {
      if (!is_set(before) || is_set(before + 1)) continue;
      int last = before + 1;
      while (!is_set(last + 1)) ++last;
      outline.next.at(edge_between(corner(last), corner(last + 1))) =
          edge_between(corner(before), corner(before + 1));
      area -= std::array{0.125, 0.5, 0.875}.at(last - before - 1);
    }
    outline.area_inside += area;
  }
  return outline;
}

struct Patch {
  std::vector<CellTriangle> triangles;
  double merit = 0;
};

/// The triangles that bulge most, which is the convex hull, and of those the ones with the shortest sides.
Patch span_loop(std::span<const int> loop) {
  if (loop.size() < 3) return {};
  Patch best{.merit = -HUGE_VAL};
  for (std::size_t apex = 1; apex + 1 < loop.size(); ++apex) {
    Patch patch = span_loop(loop.first(apex + 1));
    const Patch rest = span_loop(loop.subspan(apex));
    const CellTriangle triangle{loop.front(), loop[apex], loop.back()};
    patch.triangles.insert(patch.triangles.end(), rest.triangles.begin(), rest.triangles.end());
    patch.triangles.push_back(triangle);
    patch.merit += rest.merit + cone_volume(triangle);
    for (const int end : {loop.front(), loop.back()}) {
      const Vec3 a = midpoint(end);
      const Vec3 b = midpoint(loop[apex]);
      const bool is_chord = end == loop.front() ? apex > 1 : apex + 2 < loop.size();
      // The neighbouring cell could lay the same chord in their shared face.
      const bool is_in_face = std::max({a.x * b.x, a.y * b.y, a.z * b.z}) > 0;
      patch.merit -= is_chord && is_in_face ? 1 : 1e-4 * distance(a, b);
    }
    if (patch.merit > best.merit + 1e-9) best = patch;
  }
  return best;
}

std::vector<CellTriangle> cell_triangles(int set_corners, std::array<int, kEdges> next) {
  const int first = std::countr_zero(static_cast<unsigned>(set_corners)) % 8;
  const bool touch_by_corner = set_corners == (1 << first | 1 << (7 - first));
  std::vector<CellTriangle> triangles;
  for (int start = 0; start < kEdges; ++start) {
    if (next.at(start) == kNone) continue;
    if (touch_by_corner) {
      // A tube: each side of one voxel's triangle is joined to the nearest vertex of the other's.
      const int across =
          (set_corners >> lower_corner(start) & 1) != 0 ? 7 - lower_corner(start) : 7 - upper_corner(start);
      const int third_axis = 3 - axis_of_edge(start) - axis_of_edge(next.at(start));
      triangles.push_back({start, next.at(start), edge_between(across, across ^ 1 << third_axis)});
      continue;
    }
    std::vector<int> loop;
    for (int edge = start; next.at(edge) != kNone; edge = std::exchange(next.at(edge), kNone))
      loop.push_back(edge);
    for (const CellTriangle& triangle : span_loop(loop).triangles) triangles.push_back(triangle);
  }
  return triangles;
}

/// Whether two of the corners are joined neither by an edge, nor by way of others on a shortest path.
bool is_pinched(int corners) {
  for (int a = 0; a < 8; ++a) {
    for (int b = 0; b < a; ++b) {
      if ((corners >> a & corners >> b & 1) == 0) continue;
      bool has_step = false;
      for (const int step : {1, 2, 4}) has_step |= ((a ^ b) & step) != 0 && (corners >> (a ^ step) & 1) != 0;
      if (!has_step) return true;
    }
  }
  return false;
}

CellSurface surface_of(int set_corners) {
  const Outline outline = outline_of(set_corners);
  double volume = outline.area_inside / 6;
  std::array<std::array<int, kEdges>, kEdges> third{};
  for (auto& row : third) row.fill(kNone);
  for (const CellTriangle& triangle : cell_triangles(set_corners, outline.next)) {
    volume += cone_volume(triangle);
    for (int i = 0; i < 3; ++i)
      third.at(triangle.at(i)).at(triangle.at((i + 1) % 3)) = triangle.at((i + 2) % 3);
  }

  CellSurface surface;
  int vertices = 0;
  for (int edge = 0; edge < kEdges; ++edge) {
    if (outline.next.at(edge) == kNone) continue;
    ++vertices;
    Fan& fan = surface.fans.at(edge);
    for (int other = outline.next.at(edge); third.at(edge).at(other) != kNone;
         other = third.at(edge).at(other))
      fan.edges.at(fan.size++) = other;
  }
  surface.is_pinched = is_pinched(set_corners) || is_pinched(255 - set_corners);
  const double voxels = std::popcount(static_cast<unsigned>(set_corners)) / 8.0;
  surface.deficit = static_cast<float>((voxels - volume) / std::max(vertices, 1));
  return surface;
}

}  // namespace

const std::array<CellSurface, 256>& cell_surfaces() {
  static const auto surfaces = [] {
    std::array<CellSurface, 256> all;
    for (int set_corners = 0; set_corners < 256; ++set_corners) all.at(set_corners) = surface_of(set_corners);
    return all;
  }();
  return surfaces;
}

}  // namespace tubula
