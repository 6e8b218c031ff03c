#include "tubula/render/surface.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <set>

#include "support/backends.hpp"
#include "support/masks.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula::test::surface_test {

template <class IsSet>
Image mask_where(const Geometry& geometry, const IsSet& is_set) {
  Image mask(geometry, PixelType::uint8);
  std::uint8_t* voxel = mask.data<std::uint8_t>();
  for (Index z = 0; z < geometry.size.z; ++z) {
    for (Index y = 0; y < geometry.size.y; ++y) {
      for (Index x = 0; x < geometry.size.x; ++x) *voxel++ = is_set(Index3{x, y, z}) ? 1 : 0;
    }
  }
  return mask;
}

/// Whether the triangles around each vertex form one closed fan, in which they all turn the same way.
bool is_closed_manifold(const Mesh& mesh) {
  std::vector<std::map<int, int>> fans(mesh.vertices.size());
  for (const Triangle& triangle : mesh.triangles) {
    for (int i = 0; i < 3; ++i) {
      if (!fans[triangle[i]].emplace(triangle[(i + 1) % 3], triangle[(i + 2) % 3]).second) return false;
    }
  }
  return std::ranges::all_of(fans, [](std::map<int, int>& fan) {
    if (fan.size() < 3) return false;
    const int first = fan.begin()->first;
    int at = first;
    while (const auto step = fan.extract(at)) at = step.mapped();
    return at == first && fan.empty();
  });
}

Index euler_of_surface(const Mesh& closed) {
  return std::ssize(closed.vertices) - std::ssize(closed.triangles) / 2;
}

double section_area(const Mesh& mesh, float x) {
  double sum = 0;
  for (const Triangle& triangle : mesh.triangles) {
    std::array<Vec3f, 2> ends{};
    for (int i = 0; i < 3; ++i) {
      const Vec3f a = mesh.vertices[triangle[i]];
      const Vec3f b = mesh.vertices[triangle[(i + 1) % 3]];
      if ((a.x > x) != (b.x > x)) ends.at(a.x > x ? 1 : 0) = a + (b - a) * ((x - a.x) / (b.x - a.x));
    }
    sum += cross(ends[0], ends[1]).x / 2;
  }
  return std::abs(sum);
}

TUBULA_BACKEND_SUITE(Surface, every_backend());

TEST_P(Surface, IsClosedAndHasTheTopologyOfAnyMask) {
  for (const Index3 size : {Index3{63, 5, 6}, {64, 6, 5}, {65, 7, 4}, {1, 9, 9}, {20, 20, 1}, {14, 14, 14}}) {
    for (const double chance : {0.1, 0.3, 0.5, 0.8, 1.0}) {
      const Image mask = random_mask({.size = size}, chance, 5);
      const Mesh mesh = mesh_mask(context(), mask);
      ASSERT_TRUE(is_closed_manifold(mesh)) << size.x << " " << chance;
      EXPECT_EQ(euler_of_surface(mesh), 2 * euler_number(mask)) << size.x << " " << chance;
      // Readers of STL join vertices by their places.
      std::set<std::array<float, 3>> places;
      for (const Vec3f& vertex : mesh.vertices) {
        places.insert({vertex.x, vertex.y, vertex.z});
        for (int axis = 0; axis < 3; ++axis)
          ASSERT_TRUE(vertex[axis] >= -0.5 && vertex[axis] <= static_cast<double>(size[axis]) - 0.5);
      }
      EXPECT_EQ(places.size(), mesh.vertices.size());
    }
  }
}

TEST(SurfaceShape, EveryCellGivesOneSolid) {
  const Context context;
  for (int corners = 1; corners < 256; ++corners) {
    const Image mask = mask_where({.size = {4, 4, 4}}, [&](const Index3& voxel) {
      const auto [x, y, z] = voxel - Index3{1, 1, 1};
      return ((x | y | z) & ~1) == 0 && (corners >> (x + 2 * y + 4 * z) & 1) != 0;
    });
    const Mesh mesh = mesh_mask(context, mask);
    ASSERT_TRUE(is_closed_manifold(mesh)) << corners;
    EXPECT_EQ(euler_of_surface(mesh), 2 * euler_number(mask)) << corners;
    EXPECT_NEAR(mesh.volume() / std::popcount(static_cast<unsigned>(corners)), 1, 0.15) << corners;
  }
}

TEST_P(Surface, ASphereIsSmoothAndKeepsItsVolume) {
  const Vec3 centre{15.3, 15.6, 16.1};
  for (const double radius : {3.0, 6.0, 14.0}) {
    const Image mask = mask_where({.size = {32, 32, 32}}, [&](const Index3& voxel) {
      return distance(voxel.as<double>(), centre) < radius;
    });
    const Mesh mesh = mesh_mask(context(), mask);
    const double area = 4 * std::numbers::pi * radius * radius;
    EXPECT_NEAR(mesh.volume() / (area * radius / 3), 1, 0.02) << radius;
    EXPECT_NEAR(mesh.area() / area, 1, 0.02) << radius;
    for (const Vec3f& vertex : mesh.vertices) ASSERT_NEAR(distance(vertex.as<double>(), centre), radius, 0.3);
  }
}

TEST(SurfaceShape, AVesselOfOneVoxelKeepsItsWidthAndLength) {
  for (const Vec3 slope : {Vec3{1, 0, 0}, {1, 1, 0}, {1, 1, 1}, {1, 0.5, 0.3}, {1, 0.8, 0.15}}) {
    // It leaves a thick trunk, which must not drain it.
    const Image mask = mask_where({.size = {28, 34, 34}}, [&](const Index3& voxel) {
      const Vec3 line = slope * static_cast<double>(voxel.x);
      if (voxel.x < 4) return voxel.y < 14 && voxel.z < 14;
      return voxel.x <= 25 && voxel.y == 4 + std::lround(line.y) && voxel.z == 4 + std::lround(line.z);
    });
    const Mesh mesh = mesh_mask(Context(), mask);
    EXPECT_EQ(euler_of_surface(mesh), 2);
    double sum = 0;
    for (int step = 0; step < 105; ++step) {
      const double area = section_area(mesh, 4.01F + 0.2F * static_cast<float>(step));
      EXPECT_GT(area, 0.4) << slope.y << " " << step;
      sum += area;
    }
    EXPECT_NEAR(sum / 105, 1, 0.08) << slope.y;
  }
}

TEST(SurfaceShape, FacesOutwardInEveryStorageOrder) {
  const Geometry geometry{.size = {12, 13, 14}, .spacing = {0.5, 1, 2}, .origin = {-40, 7, 300}};
  const Image mask = mask_where(geometry, [](const Index3& voxel) {
    const double from_centre = distance(voxel.as<double>(), Vec3{5, 6, 7});
    return from_centre > 2 && from_centre < 4.5;
  });
  const auto voxels = static_cast<double>(
      std::count(mask.data<std::uint8_t>(), mask.data<std::uint8_t>() + geometry.voxel_count(), 1));
  for (const Image& stored : every_storage_order(mask))
    EXPECT_NEAR(mesh_mask(Context(), stored).volume() / voxels, 1, 0.01);
}

TEST(SurfaceShape, DependsOnNeitherThreadsNorBudget) {
  const Image mask = random_mask({.size = {70, 100, 100}}, 0.005, 3);
  const Mesh expected = mesh_mask(Context({.threads = 1}), mask);
  for (const ContextOptions& options : {ContextOptions{.threads = 5}, {.max_memory = 1 << 20}}) {
    const Mesh mesh = mesh_mask(Context(options), mask);
    EXPECT_TRUE(mesh.vertices == expected.vertices && mesh.triangles == expected.triangles);
  }
}

}  // namespace tubula::test::surface_test
