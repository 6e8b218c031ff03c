#pragma once

// Where a surface fails to bound a solid.

#include <functional>
#include <span>

#include "tubula/compute/context.hpp"
#include "tubula/core/mesh.hpp"

namespace tubula {

struct Bounds {
  Vec3f low{1e30F, 1e30F, 1e30F};
  Vec3f high = -low;

  void take_in(const Vec3f& point);
  bool meets(const Bounds& other) const {
    return low.x <= other.high.x && other.low.x <= high.x && low.y <= other.high.y && other.low.y <= high.y &&
           low.z <= other.high.z && other.low.z <= high.z;
  }
};

/// Finds a mesh's triangles by their place.
class TriangleTree {
 public:
  explicit TriangleTree(const Mesh& mesh);

  /// Those whose bounds meet these.
  std::vector<std::int32_t> near(const Bounds& bounds) const;

  /// Calls `body(a, b)`, on several threads, once for each pair whose bounds meet.
  void for_each_pair(const Context& context,
                     const std::function<void(std::int32_t, std::int32_t)>& body) const;

 private:
  struct Item {
    Bounds bounds;
    std::int32_t triangle = 0;
  };

  /// The children of node n are 2n and 2n + 1, and each holds half of its items.
  void build(std::size_t node, std::span<Item> items);
  template <class Body>
  void visit(std::size_t node, std::span<const Item> items, const Bounds& bounds, const Item* from,
             const Body& body) const;

  std::vector<Item> items_;
  std::vector<Bounds> nodes_;
};

/// In rising order, the triangles that cut or touch another except at their shared corners, that are folded
/// onto a neighbour, or that have no area.
std::vector<std::int32_t> crossing_triangles(const Context& context, const Mesh& mesh);

struct SurfaceTopology {
  bool is_closed = false;  ///< Each edge has two triangles, which run along it in opposite ways.
  Index pieces = 0;
  Index handles = 0;
};

/// Every vertex must belong to a triangle.
SurfaceTopology topology_of(const Mesh& mesh);

}  // namespace tubula
