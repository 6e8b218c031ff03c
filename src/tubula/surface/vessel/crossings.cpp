#include "tubula/surface/vessel/crossings.hpp"

#include <algorithm>
#include <atomic>
#include <bit>

#include "tubula/compute/parallel.hpp"
#include "tubula/core/disjoint_sets.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula {
namespace {

constexpr std::size_t kLeafTriangles = 8;
/// Neighbours whose planes are within about eight degrees, back to back, are folded.
constexpr double kFoldedCosine = -0.99;

/// Products of floats are nearly exact as doubles, so only what is this small against them counts as 0.
int side_of(const Vec3& normal, const Vec3& offset) {
  const double height = dot(normal, offset);
  return height * height <= 1e-24 * dot(normal, normal) * dot(offset, offset) ? 0 : height > 0 ? 1 : -1;
}

struct Facet {
  std::array<Vec3, 3> corners;
  Vec3 normal;

  Facet(const Mesh& mesh, const Triangle& triangle) {
    for (int i = 0; i < 3; ++i) corners[i] = mesh.vertices[triangle[i]].as<double>();
    normal = cross(corners[1] - corners[0], corners[2] - corners[0]);
  }

  /// A line in its own plane does not count. Where flat parts of a closed surface overlap, others meet too.
  bool is_cut_by(const Vec3& from, const Vec3& to) const {
    if (side_of(normal, from - corners[0]) == side_of(normal, to - corners[0])) return false;
    int least = 1;
    int most = -1;
    for (int i = 0; i < 3; ++i) {
      const int side = side_of(cross(corners[i] - from, corners[(i + 1) % 3] - from), to - from);
      least = std::min(least, side);
      most = std::max(most, side);
    }
    return least >= 0 || most <= 0;
  }
};

bool triangles_cross(const Mesh& mesh, const Triangle& first, const Triangle& second) {
  const auto shared_corners = [](const Triangle& own, const Triangle& other) {
    unsigned shared = 0;
    for (int i = 0; i < 3; ++i)
      shared |= static_cast<unsigned>(own[i] == other[0] || own[i] == other[1] || own[i] == other[2]) << i;
    return shared;
  };
  const Facet a(mesh, first);
  const Facet b(mesh, second);
  const unsigned shared = shared_corners(first, second);
  if ((shared & (shared - 1)) != 0) {
    const double product = dot(a.normal, b.normal);
    return product <= 0 && product <= kFoldedCosine * norm(a.normal) * norm(b.normal);
  }
  const auto has_edge_through = [](const Facet& own, unsigned skipped, const Facet& other) {
    for (int i = 0; i < 3; ++i) {
      const int next = (i + 1) % 3;
      if (((skipped >> i | skipped >> next) & 1) == 0 && other.is_cut_by(own.corners[i], own.corners[next]))
        return true;
    }
    return false;
  };
  return has_edge_through(a, shared, b) || has_edge_through(b, shared_corners(second, first), a);
}

}  // namespace

void Bounds::take_in(const Vec3f& point) {
  low = {std::min(low.x, point.x), std::min(low.y, point.y), std::min(low.z, point.z)};
  high = {std::max(high.x, point.x), std::max(high.y, point.y), std::max(high.z, point.z)};
}

TriangleTree::TriangleTree(const Mesh& mesh)
    : items_(mesh.triangles.size()), nodes_(2 * std::bit_ceil(items_.size() / kLeafTriangles + 1)) {
  for (std::int32_t triangle = 0; triangle < std::ssize(items_); ++triangle) {
    items_[triangle].triangle = triangle;
    for (const std::int32_t vertex : mesh.triangles[triangle])
      items_[triangle].bounds.take_in(mesh.vertices[vertex]);
  }
  build(1, items_);
}

void TriangleTree::build(std::size_t node, std::span<Item> items) {
  Bounds bounds;
  for (const Item& item : items) {
    bounds.take_in(item.bounds.low);
    bounds.take_in(item.bounds.high);
  }
  nodes_[node] = bounds;
  if (items.size() <= kLeafTriangles) return;
  const Vec3f extent = bounds.high - bounds.low;
  const auto axis = extent.x > std::max(extent.y, extent.z) ? &Vec3f::x
                    : extent.y > extent.z                   ? &Vec3f::y
                                                            : &Vec3f::z;
  const std::size_t half = items.size() / 2;
  std::nth_element(items.begin(), items.begin() + half, items.end(),
                   [axis](const Item& a, const Item& b) { return a.bounds.low.*axis < b.bounds.low.*axis; });
  build(2 * node, items.first(half));
  build(2 * node + 1, items.subspan(half));
}

template <class Body>
void TriangleTree::visit(std::size_t node, std::span<const Item> items, const Bounds& bounds,
                         const Item* from, const Body& body) const {
  if (items.data() + items.size() <= from || !nodes_[node].meets(bounds)) return;
  if (items.size() > kLeafTriangles) {
    visit(2 * node, items.first(items.size() / 2), bounds, from, body);
    visit(2 * node + 1, items.subspan(items.size() / 2), bounds, from, body);
    return;
  }
  for (const Item& item : items) {
    if (item.bounds.meets(bounds)) body(item);
  }
}

std::vector<std::int32_t> TriangleTree::near(const Bounds& bounds) const {
  std::vector<std::int32_t> found;
  visit(1, items_, bounds, items_.data(), [&](const Item& item) { found.push_back(item.triangle); });
  return found;
}

void TriangleTree::for_each_pair(const Context& context,
                                 const std::function<void(std::int32_t, std::int32_t)>& body) const {
  // The items of a leaf search the tree together.
  const auto pair_up = [&](const auto& self, std::size_t node, std::span<const Item> items) -> void {
    if (items.size() > kLeafTriangles) {
      self(self, 2 * node, items.first(items.size() / 2));
      self(self, 2 * node + 1, items.subspan(items.size() / 2));
      return;
    }
    visit(1, items_, nodes_[node], items.data(), [&](const Item& other) {
      for (const Item& own : items) {
        if (&own < &other && own.bounds.meets(other.bounds)) body(own.triangle, other.triangle);
      }
    });
  };
  constexpr std::size_t kTaskTriangles = 4096;
  const std::size_t tasks = std::bit_floor(items_.size() / kTaskTriangles + 1);
  parallel_for(context, static_cast<Index>(tasks), 1, [&](Index task, Index) {
    std::span<const Item> items = items_;
    for (std::size_t bit = tasks / 2; bit != 0; bit /= 2)
      items = (task & bit) == 0 ? items.first(items.size() / 2) : items.subspan(items.size() / 2);
    pair_up(pair_up, tasks + task, items);
  });
}

std::vector<std::int32_t> crossing_triangles(const Context& context, const Mesh& mesh) {
  std::vector<std::atomic<bool>> crosses(mesh.triangles.size());
  TriangleTree(mesh).for_each_pair(context, [&](std::int32_t a, std::int32_t b) {
    if (triangles_cross(mesh, mesh.triangles[a], mesh.triangles[b])) crosses[a] = crosses[b] = true;
  });
  std::vector<std::int32_t> found;
  for (std::int32_t triangle = 0; triangle < std::ssize(crosses); ++triangle) {
    if (crosses[triangle]) found.push_back(triangle);
  }
  return found;
}

SurfaceTopology topology_of(const Mesh& mesh) {
  std::vector<std::pair<std::int32_t, std::int32_t>> rising;
  std::vector<std::pair<std::int32_t, std::int32_t>> falling;
  DisjointSets pieces(mesh.vertices.size());
  for (const Triangle& triangle : mesh.triangles) {
    for (int i = 0; i < 3; ++i) {
      const std::int32_t from = triangle[i];
      const std::int32_t to = triangle[(i + 1) % 3];
      (from < to ? rising : falling).emplace_back(std::min(from, to), std::max(from, to));
      pieces.join(from, to);
    }
  }
  std::ranges::sort(rising);
  std::ranges::sort(falling);
  SurfaceTopology topology{.is_closed =
                               rising == falling && std::ranges::adjacent_find(rising) == rising.end()};
  for (int vertex = 0; vertex < std::ssize(mesh.vertices); ++vertex)
    topology.pieces += pieces.find(vertex) == vertex ? 1 : 0;
  topology.handles =
      topology.pieces - (std::ssize(mesh.vertices) - std::ssize(rising) + std::ssize(mesh.triangles)) / 2;
  return topology;
}

}  // namespace tubula
