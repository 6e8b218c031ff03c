#include "tubula/phantom/tree.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "support/images.hpp"
#include "tubula/compute/grid.hpp"
#include "tubula/core/error.hpp"
#include "tubula/phantom/tree/shapes.hpp"

namespace tubula::test::tree_test {

const Box kRoom{{0, 0, 0}, {70, 70, 70}};

TreeOptions small(double contrast_to_noise) {
  return {.seed = 3, .size = {80, 80, 56}, .contrast_to_noise = contrast_to_noise};
}

std::vector<std::int16_t> grey_values(const TreeOptions& options, int threads = 0) {
  const Context context({.threads = threads});
  return values_of<std::int16_t>(context, tree_phantom(context, options).image);
}

/// The least distance between two branches' walls, further than `margin` from a node that they share.
double wall_gap(const Graph& graph, const Branch& a, const Branch& b, double margin) {
  const auto shared = std::ranges::find_first_of(a.nodes, b.nodes);
  double gap = 1e9;
  for (std::size_t i = 0; i < a.points.size(); ++i) {
    if (shared != a.nodes.end() && distance(a.points[i], graph.nodes[*shared].position) < margin) continue;
    for (std::size_t j = 0; j < b.points.size(); ++j)
      gap = std::min(gap, distance(a.points[i], b.points[j]) - a.radii[i] - b.radii[j]);
  }
  return gap;
}

template <class Shape>
double gap_to_vessels(const PhantomBody& anatomy, const Shape& shape) {
  double gap = 1e9;
  for (const TubeSegment& vessel : anatomy.vessels)
    gap = std::min(gap, signed_distance(shape, vessel.start) - vessel.start_radius);
  return gap;
}

TEST(TreePhantom, GrowsBifurcatingTreesWhoseBranchesStayApart) {
  for (int seed = 0; seed < 10; ++seed) {
    const Graph graph = grow_tree(kRoom, Random(seed));
    EXPECT_GE(graph.branches.size(), 23);
    EXPECT_LE(graph.branches.size(), 31);
    ASSERT_EQ(graph.nodes.size(), graph.branches.size() + 1);
    for (std::size_t node = 0; node < graph.nodes.size(); ++node)
      EXPECT_EQ(graph.degrees()[node], graph.nodes[node].kind == NodeKind::junction ? 3 : 1);
    for (const Branch& branch : graph.branches) {
      EXPECT_EQ(branch.points.front(), graph.nodes[branch.nodes[0]].position);
      EXPECT_EQ(branch.points.back(), graph.nodes[branch.nodes[1]].position);
      EXPECT_LE(branch.radii.front(), 3);
      EXPECT_GE(branch.radii.back(), 0.5);
      for (const Branch* other = graph.branches.data(); other != &branch; ++other) {
        const double margin = 2 * (branch.radii.front() + other->radii.front()) + 1;
        EXPECT_GT(wall_gap(graph, branch, *other, margin), 0.5) << "seed " << seed;
      }
    }
    for (const TubeSegment& segment : segments_of(graph))
      ASSERT_TRUE(kRoom.grown(0.01).contains(bounds(segment)));
  }
}

TEST(TreePhantom, PartialVolumesAddUpToEachSolid) {
  constexpr double kPi = std::numbers::pi;
  const auto volume_of = [](const PhantomBody& anatomy) {
    const Context context;
    const TreeOptions options = small(0);
    const auto values =
        values_of<std::int16_t>(context, scan_scene(context, anatomy, options, Random(0)).image);
    const double sum =
        std::accumulate(values.begin(), values.end(), 0.0) - 200 * static_cast<double>(values.size());
    return sum / 400 * options.spacing.x * options.spacing.y * options.spacing.z;
  };
  // Two segments overlap where they meet, which must not count twice.
  const PhantomBody tube{.vessels = {{{5, 5, 5}, {9, 9, 7}, 0.5, 0.5}, {{9, 9, 7}, {21, 21, 13}, 0.5, 0.5}}};
  EXPECT_NEAR(volume_of(tube) / (kPi * 0.25 * 24 + kPi / 6), 1, 0.01);

  // A cap of height 2 on a sphere of radius 10, and half a torus for its rim.
  const PhantomBody plate{.bones = {{{{15, 9, 8}, {0, 0.6, 0.8}, 10, 6, 2}, 2.5}}};
  EXPECT_NEAR(volume_of(plate) / (2.5 * (2 * kPi * 10 * 2 * 2 + kPi * kPi * (6 + 0.8 * 4 / (3 * kPi)))), 1,
              0.01);
}

TEST(TreePhantom, BlurHasTheVarianceAskedFor) {
  const auto spread = [](double blur) {
    TreeOptions options = small(0);
    options.blur = blur;
    const Vec3 centre{15, 15, 15};
    const Image image =
        scan_scene(Context(), {.vessels = {{centre, centre, 2, 2}}}, options, Random(0)).image;
    const auto grid = read_grid<std::int16_t>(image);
    Vec3 moment;
    double mass = 0;
    for (Index i = 0; i < grid.count(); ++i) {
      const Vec3 offset = image.geometry().index_to_world(grid.voxel(i).as<double>()) - centre;
      moment += offset * offset * (grid.data[i] - 200);
      mass += grid.data[i] - 200;
    }
    return moment / mass;
  };
  const Vec3 added = spread(0.3) - spread(0);
  for (int axis = 0; axis < 3; ++axis) EXPECT_NEAR(added[axis], 0.09, 0.004);
}

TEST(TreePhantom, MaskHoldsTheVoxelCentresInsideTheGraph) {
  TreeOptions options = small(10);
  options.bone = true;
  options.lesions = 1;
  const Phantom phantom = tree_phantom(Context(), options);
  const auto mask = read_grid<std::uint8_t>(phantom.mask);
  Index inside = 0;
  for (Index i = 0; i < mask.count(); i += 7) {
    const Vec3 position = phantom.mask.geometry().index_to_world(mask.voxel(i).as<double>());
    double outside = 1e9;
    for (const Branch& branch : phantom.graph.branches) {
      for (std::size_t k = 0; k < branch.points.size(); ++k)
        outside = std::min(outside, distance(position, branch.points[k]) - branch.radii[k]);
    }
    if (std::abs(outside) < 0.02) continue;
    ASSERT_EQ(mask.data[i], outside < 0);
    inside += mask.data[i];
  }
  EXPECT_GT(inside, 300);
}

TEST(TreePhantom, NoiseAndRampHaveTheirStatedSizes) {
  const auto clean = grey_values(small(0));
  const auto noisy = grey_values(small(8));
  TreeOptions options = small(INFINITY);
  options.ramp = true;
  const auto ramped = grey_values(options);
  double square = 0;
  int least = 0;
  int most = 0;
  for (std::size_t i = 0; i < clean.size(); ++i) {
    square += std::pow(noisy[i] - clean[i], 2);
    least = std::min(least, ramped[i] - clean[i]);
    most = std::max(most, ramped[i] - clean[i]);
  }
  EXPECT_NEAR(std::sqrt(square / static_cast<double>(clean.size())), 50, 0.3);
  EXPECT_NEAR(most - least, 400, 1);
}

TEST(TreePhantom, ClutterComesCloseToVesselsAndOnlyTwoLesionsTouch) {
  PhantomBody anatomy{.vessels = segments_of(grow_tree(kRoom, Random(1)))};
  add_bones(anatomy, kRoom, Random(2));
  add_lesions(anatomy, kRoom, 8, Random(3));
  EXPECT_EQ(anatomy.bones.size(), 3);
  for (const auto& bone : anatomy.bones) EXPECT_NEAR(gap_to_vessels(anatomy, bone.shape), 1.65, 0.86);
  EXPECT_EQ(anatomy.lesions.size(), 8);
  EXPECT_EQ(std::ranges::count_if(
                anatomy.lesions, [&](const auto& ball) { return gap_to_vessels(anatomy, ball.shape) < 0.7; }),
            2);
}

TEST(TreePhantom, DependsOnTheSeedAndNotOnThreadsOrPlatform) {
  const auto values = grey_values(small(10), 1);
  EXPECT_EQ(values, grey_values(small(10), 3));
  // Published scores hold only while a seed keeps its phantom.
  EXPECT_EQ(std::accumulate(values.begin(), values.end(), Index{0}), 73187485);
  TreeOptions other = small(10);
  ++other.seed;
  EXPECT_NE(values, grey_values(other));
}

TEST(TreePhantom, RefusesOptionsThatMakeNoTree) {
  const Context context;
  EXPECT_THROW(tree_phantom(context, {.size = {192, 192, 1}}), Error);
  EXPECT_THROW(tree_phantom(context, {.spacing = {0.4, 0, 0.4}}), Error);
  EXPECT_THROW(tree_phantom(context, {.contrast_to_noise = -1}), Error);
  EXPECT_THROW(tree_phantom(context, {.blur = std::nan("")}), Error);
  EXPECT_THROW(tree_phantom(context, {.size = {64, 64, 40}, .lesions = 1000}), Error);
}

}  // namespace tubula::test::tree_test
