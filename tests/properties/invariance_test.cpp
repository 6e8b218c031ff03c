#include <hwy/targets.h>

#include <algorithm>
#include <cmath>

#include "properties/scenes.hpp"
#include "support/backends.hpp"
#include "tubula/centerline/thin.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/enhance/vesselness.hpp"
#include "tubula/filters/distance.hpp"
#include "tubula/pipeline/analyze.hpp"

namespace tubula::test::invariance_test {

Image in_any_order(const Image& image) {
  return stored_in_order(image, any_whole("storage order", 1, storage_order_count(image) - 1));
}

void require_same_graph(const Graph& a, const Graph& b, double tolerance) {
  RC_ASSERT(a.branches.size() == b.branches.size());
  RC_ASSERT(a.nodes.size() == b.nodes.size());
  RC_ASSERT(loop_count(a) == loop_count(b));
  RC_ASSERT(largest_gap(a, b) <= tolerance);
  for (const Node& node : a.nodes) {
    const auto matches = [&](const Node& other) {
      return other.kind == node.kind && distance(other.position, node.position) <= tolerance;
    };
    RC_ASSERT(std::ranges::count_if(b.nodes, matches) > 0);
  }
  for (const Branch& branch : a.branches) {
    const auto matches = [&](const Branch& other) {
      return std::abs(other.length() - branch.length()) <= 2 * tolerance &&
             std::abs(other.mean_diameter() - branch.mean_diameter()) <= tolerance;
    };
    RC_ASSERT(std::ranges::count_if(b.branches, matches) > 0);
  }
}

double half_voxel(const Image& image) {
  return image.geometry().finest_spacing() / 2;
}

std::size_t count_differing(const std::vector<float>& a, const std::vector<float>& b, float tolerance) {
  std::size_t count = 0;
  for (std::size_t k = 0; k < a.size(); ++k)
    count += a[k] == b.at(k) || std::abs(a[k] - b[k]) <= tolerance ? 0 : 1;
  return count;
}

/// What `stage` gives on one thread, without SIMD.
template <class Stage>
auto plainly(const Stage& stage) {
  hwy::SetSupportedTargetsForTest(hwy::SupportedAndGeneratedTargets().back());
  auto result = stage(Context({.threads = 1}));
  hwy::SetSupportedTargetsForTest(0);
  return result;
}

TUBULA_BACKEND_SUITE(Always, both_devices());

TEST_P(Always, TheGraphOfAMaskIgnoresFlipsAndPermutations) {
  expect_always(30, [&] {
    const Image mask = any_mask(any_grid(12, 30));
    const auto graph = [&](const Image& stored) { return analyze_mask(context(), stored).graph; };
    require_same_graph(graph(mask), graph(in_any_order(mask)), half_voxel(mask));
  });
}

TEST_P(Always, TheGraphOfAScanIgnoresFlipsAndPermutations) {
  expect_always(20, [&] {
    const Image scan = any_scan(any_grid(20, 44));
    const AnalyzeOptions options{.denoise = any_whole("denoise", 0, 3) == 3};
    const auto graph = [&](const Image& stored) { return analyze(context(), stored, options).graph; };
    require_same_graph(graph(scan), graph(in_any_order(scan)), half_voxel(scan));
  });
}

TEST(CoronalSlice, IsMeasuredAsDicomStoresItAndTakesSeedsInThePatientFrame) {
  const Geometry plane{.size = {60, 50, 1}};
  const Tube seeded{{10, 10, 0}, {50, 15, 0}, 2};
  Geometry coronal = plane;
  coronal.origin = {-30, 12, 80};
  coronal.direction = {Vec3{1, 0, 0}, Vec3{0, 0, -1}, Vec3{0, 1, 0}};
  const Image slice = tube_scan(plane, {seeded, {{10, 40, 0}, {50, 35, 0}, 2}}, 10).with_geometry(coronal);
  for (const Image& stored : every_storage_order(slice)) {
    const Graph graph = analyze(Context(), stored, {.seeds = {coronal.index_to_world({30, 12.5, 0})}}).graph;
    ASSERT_EQ(graph.branches.size(), 1U);
    for (const Vec3& point : graph.branches[0].points) EXPECT_LT(distance_to_axes(point, {seeded}), 1.5);
  }
}

TEST_P(Always, ThinningKeepsComponentsLoopsAndCavities) {
  expect_always(100, [&] {
    const Geometry grid = any_grid(1, 22);
    const Image mask = any_whole("noise", 0, 1) == 0
                           ? any_mask(grid)
                           : random_mask(grid, any_real("chance", 0, 1), any_whole("seed", 1, 1000));
    RC_ASSERT(betti_numbers(to_host(context(), thin(context(), mask))) == betti_numbers(mask));
  });
}

TEST_P(Always, MasksGiveWhatPlainCodeGives) {
  expect_always(20, [&] {
    const Image mask = any_mask(any_grid(5, 30));
    const auto skeleton = [&](const Context& on) { return values_of<std::uint8_t>(on, thin(on, mask)); };
    const auto depths = [&](const Context& on) { return values_of<float>(on, distance_transform(on, mask)); };
    const auto graph = [&](const Context& on) { return analyze_mask(on, mask).graph; };
    RC_ASSERT(std::ranges::equal(skeleton(context()), plainly(skeleton)));
    RC_ASSERT(count_differing(depths(context()), plainly(depths), 0) == 0U);
    require_same_graph(graph(context()), plainly(graph), half_voxel(mask));
  });
}

TEST_P(Always, ScansGiveWhatPlainCodeGives) {
  expect_always(15, [&] {
    const Image scan = any_scan(any_grid(20, 44));
    const auto response = [&](const Context& on) {
      return values_of<float>(on, vesselness(on, scan).response);
    };
    const auto graph = [&](const Context& on) { return analyze(on, scan).graph; };
    // Frangi's formula jumps where two eigenvalues of opposite sign have the same size.
    const std::size_t jumps = scan.geometry().voxel_count() / 1000;
    RC_ASSERT(count_differing(response(context()), plainly(response), 2e-3F) <= jumps);
    require_same_graph(graph(context()), plainly(graph), half_voxel(scan));
  });
}

TEST(AlwaysOnTheCpu, TheThreadCountChangesNothing) {
  expect_always(10, [] {
    const Image image =
        any_whole("mask", 0, 1) == 1 ? any_mask(any_grid(20, 34)) : any_scan(any_grid(30, 64));
    const auto analysis = [&](int threads) {
      const Context context({.threads = threads});
      return image.type() == PixelType::uint8 ? analyze_mask(context, image) : analyze(context, image);
    };
    const Analysis one = analysis(1);
    const Analysis many = analysis(any_whole("threads", 2, 16));
    require_same_graph(one.graph, many.graph, 1e-9);
    RC_ASSERT(std::ranges::equal(values_of<std::uint8_t>(Context(), one.mask),
                                 values_of<std::uint8_t>(Context(), many.mask)));
  });
}

}  // namespace tubula::test::invariance_test
