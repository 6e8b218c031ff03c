#include "tubula/centerline/thin.hpp"

#include <algorithm>
#include <cmath>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "support/masks.hpp"
#include "tubula/centerline/thin/backend.hpp"
#include "tubula/compute/grid.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/resample/orient.hpp"

namespace tubula::test::thin_test {

struct Skeleton {
  std::vector<Vec3> points;  ///< In the world.
  int ends = 0;
  int forks = 0;

  bool is_one_line() const { return ends == 2 && forks == 0; }

  double distance_to(const Vec3& place) const {
    double nearest = HUGE_VAL;
    for (const Vec3& point : points) nearest = std::min(nearest, distance(point, place));
    return nearest;
  }
};

Skeleton skeleton_of(const Context& context, const Image& mask) {
  const Image thinned = to_host(context, thin(context, mask));
  const Grid<const std::uint8_t> grid = read_grid<std::uint8_t>(thinned);
  const std::vector<Index3> steps = neighbour_steps(Connectivity::full);
  Skeleton skeleton;
  for (Index offset = 0; offset < grid.count(); ++offset) {
    if (grid.data[offset] == 0) continue;
    skeleton.points.push_back(thinned.geometry().index_to_world(grid.voxel(offset).as<double>()));
    const auto neighbours = std::ranges::count_if(steps, [&](const Index3& step) {
      const auto [x, y, z] = grid.voxel(offset) + step;
      return grid.contains(x, y, z) && grid(x, y, z) != 0;
    });
    skeleton.ends += neighbours == 1 ? 1 : 0;
    skeleton.forks += neighbours > 2 ? 1 : 0;
  }
  return skeleton;
}

struct Tube {
  Vec3 start;
  Vec3 end;
  double radius;

  double distance_to_axis(const Vec3& place) const {
    const Vec3 axis = end - start;
    return distance(place, start + axis * std::clamp(dot(place - start, axis) / dot(axis, axis), 0.0, 1.0));
  }
};

/// Tubes with round ends, on a grid that reaches `reach` from the world's origin. That lies on a voxel's
/// centre, or with `shift` 0.5 between voxels, which makes widths even.
Image draw(const std::vector<Tube>& tubes, const Vec3& spacing, double reach, double shift,
           int dimension = 3) {
  Geometry geometry{.size = {1, 1, 1}, .spacing = spacing};
  for (int axis = 0; axis < dimension; ++axis) {
    const double half = std::ceil(reach / spacing[axis]);
    geometry.size[axis] = 2 * static_cast<Index>(half) + 2;
    geometry.origin[axis] = -(half + shift) * spacing[axis];
  }
  return make_image<std::uint8_t>(geometry, [&](Index x, Index y, Index z) {
    const Vec3 place = geometry.origin + Index3{x, y, z}.as<double>() * spacing;
    return std::ranges::any_of(tubes,
                               [&](const Tube& tube) { return tube.distance_to_axis(place) <= tube.radius; });
  });
}

Image box(const Index3& size, const Index3& first, const Index3& end) {
  return make_image<std::uint8_t>({.size = size}, [&](Index x, Index y, Index z) {
    return x >= first.x && y >= first.y && z >= first.z && x < end.x && y < end.y && z < end.z;
  });
}

/// The skeleton may fork for a voxel or two inside each cap.
void expect_on_axis(const Skeleton& skeleton, const Tube& tube, double voxel) {
  EXPECT_LE(skeleton.ends, 4);
  EXPECT_LT(std::max(skeleton.distance_to(tube.start), skeleton.distance_to(tube.end)), 4 * voxel);
  double sum = 0;
  for (const Vec3& point : skeleton.points) {
    EXPECT_LT(tube.distance_to_axis(point), 2 * voxel);
    sum += tube.distance_to_axis(point);
  }
  EXPECT_LT(sum / static_cast<double>(skeleton.points.size()), 0.75 * voxel);
}

const std::vector<Vec3>& directions() {
  static const std::vector<Vec3> all{{1, 0, 0}, {0, 1, 0}, {1, 1, 0},  {1, -1, 0}, {2, 1, 0},  {-2, 7, 0},
                                     {0, 0, 1}, {1, 0, 1}, {0, 1, -1}, {1, 1, 1},  {1, -1, 1}, {3, -5, 7}};
  return all;
}

TUBULA_BACKEND_SUITE(Thin, both_devices());

TEST_P(Thin, TurnsAnEvenBarIntoOneLine) {
  for (int axis = 0; axis < 3; ++axis) {
    Index3 end{5, 5, 5};
    end[axis] = 101;
    const Skeleton skeleton = skeleton_of(context(), box(end + Index3{1, 1, 1}, {1, 1, 1}, end));
    EXPECT_TRUE(skeleton.is_one_line());
    EXPECT_GE(skeleton.points.size(), 96);
  }
}

TEST_P(Thin, LeavesTheMiddleOfASolidCube) {
  for (const Index side : {1, 2, 3, 4, 11, 12}) {
    const Skeleton skeleton = skeleton_of(context(), box({side, side, side}, {}, {side, side, side}));
    EXPECT_LT(skeleton.distance_to(Vec3{0.5, 0.5, 0.5} * static_cast<double>(side - 1)), 0.9);
    EXPECT_LE(skeleton.points.size(), 3);
  }
}

TEST_P(Thin, KeepsTheLengthOfDiagonalsTwoPixelsThick) {
  for (const bool rising : {false, true}) {
    for (const Index shift : {0, 1}) {
      const Image mask = make_image<std::uint8_t>({.size = {44, 40, 1}}, [&](Index x, Index y, Index) {
        const Index across = x - shift - (rising ? y : 39 - y);
        return across == 1 || across == 2;
      });
      const Skeleton skeleton = skeleton_of(context(), mask);
      EXPECT_TRUE(skeleton.is_one_line());
      EXPECT_GE(skeleton.points.size(), 39);
    }
  }
}

TEST_P(Thin, GivesNoForkWhereABarLeavesTheImage) {
  for (Index width = 2; width <= 9; ++width) {
    for (const Image& bar :
         {box({40, 14, 1}, {0, 2, 0}, {40, 2 + width, 1}), box({14, 40, 1}, {2, 0, 0}, {2 + width, 40, 1}),
          box({14, 14, 40}, {2, 3, 0}, {2 + width, 3 + width, 40})}) {
      const Skeleton skeleton = skeleton_of(context(), bar);
      EXPECT_TRUE(skeleton.is_one_line()) << width;
      EXPECT_GE(skeleton.points.size(), 40 - width);
    }
  }
}

TEST_P(Thin, FollowsTubesFromEndToEndAtAnyAngle) {
  for (const Vec3& direction : directions()) {
    for (const double radius : {1.0, 2.0, 3.6}) {
      for (const double shift : {0.0, 0.5}) {
        SCOPED_TRACE(testing::Message()
                     << direction.x << direction.y << direction.z << " " << radius << " " << shift);
        const Tube tube{normalized(direction) * -10.0, normalized(direction) * 10.0, radius};
        std::vector<Image> masks{draw({tube}, {1, 1, 1}, 14, shift),
                                 draw({tube}, {0.9, 0.9, 1.4}, 14, shift)};
        if (direction.z == 0) masks.push_back(draw({tube}, {1, 1, 1}, 14, shift, 2));
        for (const Image& mask : masks) {
          expect_on_axis(skeleton_of(context(), mask), tube, mask.geometry().coarsest_spacing());
        }
      }
    }
  }
}

TEST_P(Thin, DoesNotEatATubeAlongThickSlices) {
  const Tube tube{{0, 0, -12}, {0, 0, 12}, 4};
  const Skeleton skeleton = skeleton_of(context(), draw({tube}, {0.5, 0.5, 3}, 17, 0));
  EXPECT_LE(std::max(skeleton.distance_to(tube.start), skeleton.distance_to(tube.end)), 3);
}

TEST_P(Thin, EndsAThickTubeInTheCentresOfItsCaps) {
  for (const Vec3& direction : {Vec3{0, 0, 1}, Vec3{3, 1, 6}}) {
    const Tube tube{normalized(direction) * -20.0, normalized(direction) * 20.0, 16};
    const Skeleton skeleton = skeleton_of(context(), draw({tube}, {1, 1, 1.7}, 37, 0.3));
    EXPECT_TRUE(skeleton.is_one_line());
    EXPECT_LT(std::max(skeleton.distance_to(tube.start), skeleton.distance_to(tube.end)), 3.5);
  }
}

TEST_P(Thin, DoesNotChangeWithEvenPadding) {
  const Image mask = random_mask({.size = {20, 15, 12}}, 0.99, 1);
  const Grid<const std::uint8_t> grid = read_grid<std::uint8_t>(mask);
  const Image padded = make_image<std::int16_t>(
      {.size = {70, 20, 17}, .origin = {-44, -2, -4}}, [&](Index x, Index y, Index z) {
        return grid.contains(x - 44, y - 2, z - 4) ? -grid(x - 44, y - 2, z - 4) : 0;
      });
  EXPECT_EQ(skeleton_of(context(), padded).points, skeleton_of(context(), mask).points);
}

TEST_P(Thin, KeepsAShortThinBranchOfAThickTube) {
  for (const Vec3& direction : directions()) {
    const Vec3 along = perpendicular(normalized(direction));
    const Tube branch{{}, normalized(direction) * 9.0, 1.3};
    const Image mask = draw({{along * -11.0, along * 11.0, 5}, branch}, {1, 1, 1.3}, 16, 0.3);
    EXPECT_LT(skeleton_of(context(), mask).distance_to(branch.end), 2);
  }
}

TEST_P(Thin, GivesTheSameSkeletonInEveryStorageOrder) {
  for (const Index3& size : {Index3{14, 11, 12}, Index3{30, 22, 1}}) {
    const Image mask = random_mask({.size = size, .spacing = {0.5, 0.5, 0.8}}, 0.93, 1);
    const std::vector<std::uint8_t> expected = values_of<std::uint8_t>(context(), thin(context(), mask));
    for (const Image& stored : every_storage_order(mask)) {
      EXPECT_EQ(values_of<std::uint8_t>(context(), to_canonical(context(), thin(context(), stored))),
                expected);
    }
  }
}

TEST_P(Thin, EqualsOneCpuThread) {
  const Context serial({.threads = 1});
  for (const double chance : {0.5, 0.999}) {
    const Image mask = random_mask({.size = {130, 70, 60}, .spacing = {0.39, 0.39, 0.6}}, chance, 1);
    const Image skeleton = thin(context(), mask);
    EXPECT_EQ(skeleton.device(), context().device());
    EXPECT_EQ(values_of<std::uint8_t>(context(), skeleton),
              values_of<std::uint8_t>(serial, thin(serial, mask)));
  }
}

TEST_P(Thin, MeasuresTheDepthsInASparseMaskAsOneCpuThreadDoes) {
  const auto depths_in = [](const Context& on, const Image& mask) {
    std::vector<Index> depths;
    for (const ThinVoxel voxel :
         measure_depths(on, pack_bits(on, mask), plan_schedule(mask.geometry())).to_vector(on))
      depths.push_back(voxel.depth);
    return depths;
  };
  for (const Geometry& geometry : {Geometry{.size = {130, 70, 60}, .spacing = {0.39, 0.47, 0.6}},
                                   Geometry{.size = {64, 90, 70}, .spacing = {1.3, 0.7, 0.7}},
                                   Geometry{.size = {200, 150, 1}, .spacing = {0.7, 1, 1}}}) {
    // A ball in the middle, one in a corner, and a line along each axis from face to face.
    const Image mask = make_image<std::uint8_t>(geometry, [&](Index x, Index y, Index z) {
      const Vec3 place = Index3{x, y, z}.as<double>();
      return distance(place, geometry.size.as<double>() / 2.0) < 13 || distance(place, {2, 3, 1}) < 15 ||
             (x == 40) + (y == 20) + (z == 0) >= 2;
    });
    const std::vector<Index> depths = depths_in(context(), mask);
    EXPECT_GT(std::ranges::max(depths), 10 * kTicksPerVoxel);
    EXPECT_EQ(depths, depths_in(Context({.threads = 1}), mask));
  }
}

}  // namespace tubula::test::thin_test
