// From masks and noisy scans of shapes with known answers to their measures.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "io/files.hpp"
#include "support/backends.hpp"
#include "support/curves.hpp"
#include "support/data.hpp"
#include "support/images.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/smooth/gaussian.hpp"
#include "tubula/io/graph_io.hpp"
#include "tubula/io/image_io.hpp"
#include "tubula/pipeline/analyze.hpp"

namespace tubula::test::shapes_test {

Image mask_of(const Image& walls) {
  const float* wall = walls.data<float>();
  return make_image<std::uint8_t>(walls.geometry(), [&](Index, Index, Index) { return *wall++ < 0; });
}

/// Blurred by 0.6 voxels on top of their width, and with a contrast of 15 times the noise.
Image scan_of(const Context& context, const Image& walls) {
  const Geometry& grid = walls.geometry();
  const float* wall = walls.data<float>();
  const Image filled = make_image<float>(
      grid, [&](Index, Index, Index) { return std::clamp(0.5 - *wall++ / grid.finest_spacing(), 0.0, 1.0); });
  const Image blurred = to_host(context, gaussian(context, to_device(context, filled), grid.spacing * 0.6));
  std::mt19937 random(1);
  std::normal_distribution<double> noise(100, 20);
  const float* value = blurred.data<float>();
  return make_image<float>(grid, [&](Index, Index, Index) { return noise(random) + 300 * *value++; });
}

/// Checks lengths and diameters, and whatever `check` does, from masks and scans with square and oblong
/// voxels.
void expect_measures(const Context& context, const Graph& truth,
                     const std::function<void(const Measures&)>& check) {
  for (const double side : {1.0, 0.65}) {
    const Image walls = wall_distances(truth, grid_around(truth, side));
    for (const bool is_mask : {true, false}) {
      SCOPED_TRACE(testing::Message()
                   << truth.dimension << "D, side " << side << (is_mask ? ", mask" : ", scan"));
      const Measures measures =
          (is_mask ? analyze_mask(context, mask_of(walls)) : analyze(context, scan_of(context, walls)))
              .measures;
      ASSERT_EQ(measures.branches.size(), truth.branches.size());
      EXPECT_NEAR(measures.total_length / truth.total_length(), 1, 0.01);
      std::vector<BranchMeasures> branches = measures.branches;
      std::ranges::sort(branches, std::greater(), &BranchMeasures::mean_diameter);
      for (std::size_t i = 0; i < branches.size(); ++i) {
        EXPECT_NEAR(branches[i].mean_diameter / truth.branches[i].mean_diameter(), 1, 0.05);
        EXPECT_EQ(branches[i].inflections, 0);
        EXPECT_EQ(branches[i].touches_edge, false);
      }
      check(measures);
    }
  }
}

TUBULA_BACKEND_SUITE(Shapes, both_devices());

TEST_P(Shapes, ArcsKeepTheirCurvatureAndHaveNoNarrowing) {
  for (const int dimension : {2, 3}) {
    expect_measures(context(), one_branch(dimension, helix(30, 0, 3), even(1.5)),
                    [](const Measures& measures) {
                      EXPECT_NEAR(measures.branches[0].curvature.value_or(0) * 30, 1, 0.1);
                      EXPECT_EQ(measures.branches[0].narrowing, 0);
                    });
  }
}

TEST_P(Shapes, AHelixKeepsItsCurvatureAndTorsion) {
  expect_measures(context(), one_branch(3, helix(12, 4, 10), even(2.5)), [](const Measures& measures) {
    EXPECT_NEAR(measures.branches[0].curvature.value_or(0) / 0.075, 1, 0.05);
    EXPECT_NEAR(measures.branches[0].torsion.value_or(0) / 0.025, 1, 0.08);
  });
}

TEST_P(Shapes, AYKeepsItsAngles) {
  for (const int dimension : {2, 3}) {
    Graph fork = one_branch(dimension, line(heading(180) * 35, {}), even(3));
    add_branch(fork, line({}, heading(25) * 35), even(2.5));
    add_branch(fork, line({}, heading(-50) * 35), even(1.75));
    expect_measures(context(), fork, [](const Measures& measures) {
      const JunctionMeasures& junction = measures.junctions.at(0);
      EXPECT_NEAR(junction.angle.value_or(0), 75, 3);
      EXPECT_NEAR(junction.major_angle.value_or(0), 25, 3);
      EXPECT_NEAR(junction.minor_angle.value_or(0), 50, 3);
      EXPECT_NEAR(junction.symmetry_ratio.value_or(0), 0.7, 0.06);
    });
  }
}

TEST_P(Shapes, ANarrowingKeepsItsDepthAndPlace) {
  for (const int dimension : {2, 3}) {
    for (const double radius : {3.0, 4.5}) {
      const Graph tube = one_branch(dimension, line({}, {80, 0, 0}), narrowed(radius, 0.4, radius / 20));
      expect_measures(context(), tube, [](const Measures& measures) {
        EXPECT_NEAR(measures.branches[0].narrowing.value_or(0), 50, 5);
        EXPECT_LT(distance(measures.branches[0].narrowing_position.value_or(Vec3{}), {32, 0, 0}), 2);
        EXPECT_EQ(measures.branches[0].sum_of_angles, 0);
      });
    }
  }
}

TEST_P(Shapes, AVesselThroughThickSlicesKeepsItsDiameter) {
  const Geometry grid{.size = {36, 36, 24}, .spacing = {1, 1, 6}};
  for (const double radius : {2.0, 8.0}) {
    const Image walls = wall_distances(one_branch(3, line({16, 17, 20}, {19, 18, 118}), even(radius)), grid);
    for (const Analysis& analysis :
         {analyze_mask(context(), mask_of(walls)), analyze(context(), scan_of(context(), walls))})
      EXPECT_NEAR(analysis.measures.mean_diameter.value_or(0) / (2 * radius), 1, 0.05);
  }
}

TEST(SavedMeasures, FollowFromTheFilesAndFromAPrunedGraph) {
  const Context context;
  Graph truth = one_branch(3, helix(12, 4, 7), narrowed(3, 0.5, 0.2));
  add_branch(truth, line({0, 0, 0}, {0, 0, 25}), even(2));
  Analysis analysis = analyze_mask(context, mask_of(wall_distances(truth, grid_around(truth, 1))));
  const ScratchFolder folder;
  save(analysis, folder / "whole");
  const Measures again = measure_graph(context, read_graph(folder / "whole/graph.json"),
                                       {.mask = read_image(folder / "whole/mask.nii.gz")});
  ASSERT_EQ(again.branches.size(), 2U);
  EXPECT_NEAR(again.density.value_or(1), analysis.measures.density.value_or(0), 1e-6);
  for (const auto member : {&BranchMeasures::curvature, &BranchMeasures::narrowing}) {
    for (const int id : {0, 1})
      EXPECT_NEAR((again.branches[id].*member).value_or(1),
                  (analysis.measures.branches[id].*member).value_or(0), 1e-3);
  }

  analysis.graph.branches.pop_back();
  save(analysis, folder / "pruned");
  EXPECT_EQ(std::ranges::count(content_of(folder / "pruned/branches.csv"), '\n'), 2);
}

}  // namespace tubula::test::shapes_test
