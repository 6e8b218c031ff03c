#include "tubula/graph/measures.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "support/curves.hpp"
#include "tubula/core/error.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/graph/edit.hpp"

namespace tubula::test::measures_test {

using std::numbers::pi;
using testing::DoubleNear;
using testing::ElementsAre;

Measures measured(const Graph& graph, const MeasureOptions& options = {}) {
  return measure_graph(Context(), graph, options);
}

BranchMeasures alone(int dimension, const Curve& curve, const Radius& radius = even(2)) {
  return measured(one_branch(dimension, curve, radius)).branches.at(0);
}

double known(const std::optional<double>& value) {
  return value.value_or(NAN);
}

template <class T>
std::vector<T> column(const Measures& measures, T BranchMeasures::*member) {
  std::vector<T> values;
  for (const BranchMeasures& branch : measures.branches) values.push_back(branch.*member);
  return values;
}

/// Every point is moved by up to 0.4 along each axis.
BranchMeasures jittered(int dimension, const Curve& curve, unsigned seed) {
  Graph graph = one_branch(dimension, curve, even(1.5));
  std::mt19937 random(seed);
  for (Vec3& point : graph.branches[0].points) {
    for (int axis = 0; axis < dimension; ++axis) point[axis] += 0.8 * (random() / 4294967296.0 - 0.5);
  }
  return measured(graph).branches[0];
}

/// A trunk forks into a twig, 1, and a bough, 2, which forks into 3 and 4.
Graph small_tree() {
  Graph graph = one_branch(3, line({-40, 0, 0}, {}), even(3));
  const Vec3 fork = heading(20) * 40;
  add_branch(graph, line(heading(-70) * 30, {}), even(std::cbrt(27 - 2.8 * 2.8 * 2.8)));
  add_branch(graph, line({}, fork), even(2.8));
  add_branch(graph, line(fork, fork + heading(50) * 30), even(2));
  add_branch(graph, line(fork, fork + heading(-10) * 30), even(2));
  return graph;
}

TEST(BranchMeasures, OfAConeAreExact) {
  const BranchMeasures cone = alone(3, line({1, 2, 3}, {21, 42, 43}), [](double t) { return 1 + 2 * t; });
  EXPECT_THAT((std::vector{cone.length, cone.chord}), testing::Each(DoubleNear(60, 1e-9)));
  EXPECT_THAT((std::vector{cone.min_diameter, cone.mean_diameter, cone.max_diameter}),
              ElementsAre(2, DoubleNear(4, 1e-9), 6));
  EXPECT_NEAR(cone.volume, pi * 20 * 13, 1e-6);
  EXPECT_NEAR(cone.cross_section_area, pi * 13 / 3, 1e-9);
  EXPECT_EQ(cone.sum_of_angles, 0);
  EXPECT_EQ(cone.narrowing, 0);
  EXPECT_FALSE(cone.torsion || cone.narrowing_position || cone.touches_edge);
}

TEST(BranchMeasures, OfArcsRingsAndHelicesMatchTheirFormulas) {
  for (const double radius : {8.0, 25.0, 120.0}) {
    for (const double turn : {1.6, pi, 2 * pi}) {
      const BranchMeasures arc = alone(2, helix(radius, 0, turn), even(1));
      SCOPED_TRACE(testing::Message() << radius << ", " << turn);
      if (radius * turn < 20) continue;
      EXPECT_NEAR(known(arc.curvature) * radius, 1, 0.03);
      EXPECT_NEAR(known(arc.sum_of_angles) * pi / 180 / turn, 1, 0.03);
      EXPECT_EQ(arc.inflections, 0);
      EXPECT_EQ(arc.tortuosity.has_value(), turn < 6);
      EXPECT_FALSE(arc.torsion);
    }
  }
  EXPECT_NEAR(known(alone(3, helix(25, 0, 4)).torsion), 0, 1e-9);
  for (const auto& [radius, rise] : {std::pair(10.0, 4.0), {20.0, -3.0}, {6.0, 9.0}, {40.0, 20.0}}) {
    const BranchMeasures coil = alone(3, helix(radius, rise, 14));
    SCOPED_TRACE(radius);
    EXPECT_NEAR(known(coil.curvature) * (radius * radius + rise * rise) / radius, 1, 0.03);
    EXPECT_NEAR(known(coil.torsion) * (radius * radius + rise * rise) / std::abs(rise), 1, 0.06);
    EXPECT_EQ(coil.inflections, 0);
  }
}

TEST(BranchMeasures, CountTheTurnsOfAWaveAndACorner) {
  for (const int dimension : {2, 3}) {
    const BranchMeasures wave = alone(dimension, [](double t) {
      return Vec3{180 * t, 8 * std::sin(6 * pi * t), 0};
    });
    EXPECT_EQ(wave.inflections, 5);
    EXPECT_NEAR(known(wave.sum_of_angles) / (12 * std::atan(8 * pi / 30) * 180 / pi), 1, 0.08);
    EXPECT_NEAR(wave.torsion.value_or(0), 0, 1e-9);
  }
  const BranchMeasures corner = alone(2, [](double t) {
    return Vec3{80 * t - 40, std::abs(80 * t - 40), 0};
  });
  EXPECT_NEAR(known(corner.sum_of_angles), 90, 4);
}

TEST(BranchMeasures, AddUpTwistsOfBothHands) {
  const Curve half = helix(12, 4, 12);
  const BranchMeasures both = alone(3, [&](double t) {
    const Vec3 point = half(std::abs(2 * t - 1));
    return t < 0.5 ? Vec3{24 - point.x, -point.y, -point.z} : point;
  });
  EXPECT_NEAR(known(both.torsion) / 0.025, 1, 0.15);
}

TEST(BranchMeasures, IgnoreJitter) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    const int dimension = 2 + static_cast<int>(seed % 2);
    const BranchMeasures straight = jittered(dimension, line({}, {150, 60, 0}), seed);
    EXPECT_EQ(straight.inflections, 0);
    EXPECT_EQ(straight.sum_of_angles, 0);
    const BranchMeasures arc = jittered(dimension, helix(40, 0, 4), seed);
    EXPECT_EQ(arc.inflections, 0);
    EXPECT_NEAR(known(arc.curvature) * 40, 1, 0.15);
    EXPECT_LT(arc.torsion.value_or(0), 0.006);
    const BranchMeasures coil = jittered(3, helix(12, 4, 16), seed);
    EXPECT_EQ(coil.inflections, 0);
    EXPECT_NEAR(known(coil.curvature) / 0.075, 1, 0.1);
    EXPECT_NEAR(known(coil.torsion) / 0.025, 1, 0.15);
  }
}

TEST(BranchMeasures, FindTheTightestNarrowingButNoBulge) {
  const Curve axis = line({}, {200, 0, 0});
  const Radius mild = narrowed(1, 0.2, 0.1);
  const Radius tight = narrowed(1, 0.7, 0.1);
  const BranchMeasures two = alone(2, axis, [&](double t) { return (3 + mild(t)) * tight(t); });
  EXPECT_NEAR(known(two.narrowing), 50, 0.5);
  EXPECT_NEAR(known(two.narrowing_distance), 140, 1e-6);
  EXPECT_NEAR(two.narrowing_position.value_or(Vec3{}).x, 140, 1e-6);
  EXPECT_NEAR(known(alone(2, axis, [&](double t) { return (5 - 2 * t) * tight(t); }).narrowing), 50, 3);
  EXPECT_EQ(alone(2, axis, [&](double t) { return 4 / tight(t); }).narrowing, 0);
  EXPECT_EQ(alone(2, axis, [](double t) { return 2 + 0.1 * std::sin(99 * t); }).narrowing, 0);
}

TEST(BranchMeasures, SeekNoNarrowingAmongRadiiThatCannotBe) {
  const Curve axis = line({}, {200, 0, 0});
  EXPECT_EQ(alone(2, axis, [](double t) { return 8 - 10 * t; }).narrowing, std::nullopt);
  EXPECT_EQ(alone(2, axis, [](double t) { return 10 * t - 2; }).narrowing, std::nullopt);
  EXPECT_THROW(alone(2, axis, [](double t) { return t < 0.5 ? 2 : NAN; }), Error);
  EXPECT_EQ(alone(2, axis, [](double t) { return std::max(8 - 10 * t, 0.0); }).narrowing, 0);
  EXPECT_EQ(alone(2, axis, [](double t) { return std::abs(t - 0.5) < 0.1 ? 0.0 : 4.0; }).narrowing, 100);
}

TEST(TreeMeasures, StartFromTheWidestEnd) {
  const Measures tree = measured(small_tree());
  EXPECT_THAT(tree.roots, ElementsAre(0));
  EXPECT_THAT(column(tree, &BranchMeasures::generation), ElementsAre(0, 1, 1, 2, 2));
  EXPECT_THAT(column(tree, &BranchMeasures::strahler_order), ElementsAre(2, 1, 2, 1, 1));
  EXPECT_THAT(column(tree, &BranchMeasures::parent), ElementsAre(std::nullopt, 0, 0, 2, 2));
  EXPECT_THAT(column(tree, &BranchMeasures::upstream_node), ElementsAre(0, 1, 1, 3, 3));
  EXPECT_THAT((std::vector{tree.ends, tree.components, tree.loops}), ElementsAre(4, 1, 0));

  const JunctionMeasures& fork = tree.junctions.at(0);
  EXPECT_THAT((std::vector{fork.parent, fork.major, fork.minor}), ElementsAre(0, 2, 1));
  EXPECT_THAT(fork.angles, ElementsAre(DoubleNear(110, 1e-6), DoubleNear(160, 1e-6), DoubleNear(90, 1e-6)));
  EXPECT_NEAR(known(fork.angle), 90, 1e-6);
  EXPECT_NEAR(known(fork.major_angle), 20, 1e-6);
  EXPECT_NEAR(known(fork.minor_angle), 70, 1e-6);
  EXPECT_NEAR(known(fork.symmetry_ratio), std::cbrt(5.048) / 2.8, 1e-9);
  EXPECT_NEAR(known(fork.murray_exponent), 3, 1e-6);
  EXPECT_NEAR(known(tree.junctions.at(1).murray_exponent), std::log(2) / std::log(1.4), 1e-6);
}

TEST(TreeMeasures, FollowAGivenRoot) {
  // Nearer to the junction than to the twig's end, and beside the twig.
  const Measures tree = measured(small_tree(), {.roots = {heading(-75) * 10}});
  EXPECT_THAT(tree.roots, ElementsAre(2));
  EXPECT_THAT(column(tree, &BranchMeasures::generation), ElementsAre(1, 0, 1, 2, 2));
  EXPECT_FALSE(tree.junctions.at(0).murray_exponent);

  const Measures from_fork = measured(small_tree(), {.roots = {{0, 0.5, 0}}});
  EXPECT_THAT(column(from_fork, &BranchMeasures::generation), ElementsAre(0, 0, 0, 1, 1));
  EXPECT_FALSE(from_fork.junctions.at(0).angle);
}

TEST(TreeMeasures, TakeTheAngleOfCurvedBranchesAtTheJunction) {
  Graph graph = one_branch(2, line({40, -40, 0}, {40, 0, 0}), even(3));
  add_branch(graph, helix(40, 0, 2), even(2));
  add_branch(graph, line({40, 0, 0}, Vec3{40, 0, 0} + heading(30) * 40), even(2));
  EXPECT_NEAR(known(measured(graph).junctions.at(0).angle), 60, 1);
}

TEST(TreeMeasures, CutALoopAtItsThinnestAndNumberComponentsByLength) {
  Graph graph = one_branch(
      3,
      [](double t) {
        return helix(5, 0, 2 * pi)(t) + Vec3{0, 0, 50};
      },
      even(1));
  add_branch(graph, line({60, 0, 0}, {20, 0, 0}), even(3));
  add_branch(graph, line({20, 0, 0}, {-20, 0, 0}), even(1));
  add_branch(graph, helix(20, 0, pi), even(2));
  add_branch(graph, line({-20, 0, 0}, {-60, 0, 0}), even(2));
  const Measures measures = measured(graph);
  EXPECT_THAT((std::vector{measures.ends, measures.components, measures.loops}), ElementsAre(2, 2, 2));
  EXPECT_THAT(column(measures, &BranchMeasures::component), ElementsAre(1, 0, 0, 0, 0));
  EXPECT_THAT(column(measures, &BranchMeasures::parent), ElementsAre(std::nullopt, std::nullopt, 1, 1, 3));
  EXPECT_THAT(column(measures, &BranchMeasures::generation), ElementsAre(std::nullopt, 0, 1, 1, 2));
}

bool has_generations(const Graph& graph, const MeasureOptions& options = {}) {
  const Measures measures = measured(graph, options);
  for (const BranchMeasures& branch : measures.branches) {
    EXPECT_EQ(branch.generation.has_value(), measures.branches[0].generation.has_value());
    EXPECT_EQ(branch.strahler_order.has_value(), branch.generation.has_value());
  }
  return measures.branches[0].generation.has_value();
}

TEST(TreeMeasures, CountNoGenerationsWithTwoInletsUnlessTheyAreGiven) {
  const auto linked_trees = [](double second_radius, double link_radius) {
    Graph graph;
    for (const auto& [x, radius] : {std::pair(0.0, 2.5), {30.0, second_radius}}) {
      add_branch(graph, line({x, -30, 0}, {x, 0, 0}), even(radius));
      add_branch(graph, line({x, 0, 0}, {x, 30, 0}), even(0.6));
    }
    add_branch(graph, line({}, {30, 0, 0}), even(link_radius));
    return graph;
  };
  EXPECT_FALSE(has_generations(linked_trees(2.3, 1)));
  EXPECT_TRUE(has_generations(linked_trees(2.3, 2.4)));
  EXPECT_TRUE(has_generations(linked_trees(1.2, 0.6)));
  EXPECT_THAT(column(measured(linked_trees(2.3, 1), {.roots = {{0, -30, 0}, {30, -30, 0}}}),
                     &BranchMeasures::generation),
              ElementsAre(0, 1, 0, 1, 1));
}

TEST(TreeMeasures, CountNoGenerationsAroundAWideCircleOrInAMesh) {
  const auto circle = [](double radius) {
    Graph graph = one_branch(3, line({radius + 40, 0, 0}, {radius, 0, 0}), even(2.5));
    add_branch(graph, helix(radius, 0, pi), even(2));
    add_branch(graph, helix(radius, 0, -pi), even(2));
    add_branch(graph, line({-radius, 0, 0}, {-radius - 40, 0, 0}), even(2));
    return graph;
  };
  EXPECT_FALSE(has_generations(circle(15)));
  EXPECT_TRUE(has_generations(circle(15), {.roots = {{55, 0, 0}}}));
  EXPECT_TRUE(has_generations(circle(3)));

  Graph ladder = one_branch(3, line({-40, 0, 0}, {}), even(4));
  for (int rung = 0; rung < 12; ++rung) {
    const double x = 10.0 * rung;
    for (const double y : {0.0, 10.0}) add_branch(ladder, line({x, y, 0}, {x + 10, y, 0}), even(1));
    add_branch(ladder, line({x, 0, 0}, {x, 10, 0}), even(1));
    EXPECT_EQ(has_generations(ladder), rung < 10) << rung;
  }
}

TEST(TreeMeasures, PassThroughBorders) {
  const Graph graph =
      edit_graph(Context(), small_tree(), {.splits = {{-1.5, 0, 0}, heading(-70) * 2, {-20, 0, 0}}});
  const Measures parts = measured(graph);
  const Measures whole = measured(small_tree());
  EXPECT_THAT((std::vector{parts.ends, std::ssize(parts.junctions), parts.loops}), ElementsAre(4, 2, 0));
  // The trunk is now 0, 7 and 5, and the twig 6 and 1.
  EXPECT_THAT(column(parts, &BranchMeasures::generation), ElementsAre(0, 1, 1, 2, 2, 0, 1, 0));
  EXPECT_THAT(column(parts, &BranchMeasures::strahler_order), ElementsAre(2, 1, 2, 1, 1, 2, 1, 2));
  EXPECT_THAT(column(parts, &BranchMeasures::parent), ElementsAre(std::nullopt, 6, 5, 2, 2, 7, 5, 0));
  EXPECT_EQ(parts.branches[1].upstream_node, graph.branches[1].nodes[1]);
  const JunctionMeasures& fork = parts.junctions[0];
  EXPECT_THAT((std::vector{fork.parent, fork.major, fork.minor}), ElementsAre(5, 2, 6));
  EXPECT_NEAR(known(fork.angle), known(whole.junctions[0].angle), 1e-6);
  EXPECT_THAT(measured(graph, {.roots = {{-19, 1, 0}}}).roots, ElementsAre(0));
}

TEST(TreeMeasures, PassThroughACrossingOnlyIn2D) {
  Graph graph{.dimension = 2};
  for (const auto& [degrees, radius] : {std::pair(0, 3.0), {60, 1.5}, {180, 2.8}, {240, 1.6}})
    add_branch(graph, line({}, heading(degrees) * 40), even(radius));
  const Measures flat = measured(graph);
  EXPECT_EQ(flat.crossings, 1);
  EXPECT_THAT(flat.roots, ElementsAre(1, 4));
  EXPECT_THAT(column(flat, &BranchMeasures::parent), ElementsAre(std::nullopt, 3, 0, std::nullopt));
  EXPECT_THAT(column(flat, &BranchMeasures::generation), testing::Each(0));
  EXPECT_THAT(column(flat, &BranchMeasures::strahler_order), testing::Each(1));
  EXPECT_NEAR(known(flat.junctions.at(0).angle), 60, 1e-6);
  graph.dimension = 3;
  EXPECT_THAT(column(measured(graph), &BranchMeasures::strahler_order), ElementsAre(2, 1, 1, 1));
}

TEST(ImageMeasures, UseTheMaskAndWhatWasExamined) {
  Graph graph = one_branch(2, line({1.5, 20, 0}, {60, 20, 0}), even(2));
  add_branch(graph, line({10, 10, 0}, {50, 2.5, 0}), even(2));
  Image mask({.size = {201, 100, 1}, .spacing = {0.5, 0.5, 7}}, PixelType::uint8);
  std::fill_n(mask.data<std::uint8_t>() + 19095, 1005, 255);
  const Measures whole = measured(graph, {.mask = mask});
  EXPECT_THAT(column(whole, &BranchMeasures::touches_edge), ElementsAre(true, false));
  EXPECT_DOUBLE_EQ(known(whole.density), 0.05);
  EXPECT_DOUBLE_EQ(known(whole.length_density), graph.total_length() / 5025);
  EXPECT_DOUBLE_EQ(known(measured(graph, {.mask = mask, .examined = 1005}).density), 0.25);
  EXPECT_FALSE(measured(graph).length_density);
}

TEST(ImageMeasures, GiveTheDimensionOfALineAGasketAndAPlane) {
  EXPECT_NEAR(known(measured(one_branch(3, line({}, {300, 110, 70}), even(1))).fractal_dimension), 1, 0.08);
  Graph gasket{.dimension = 2};
  Graph plane{.dimension = 2};
  for (int y = 0; y < 128; ++y) {
    add_branch(plane, line({0, 4.0 * y, 0}, {508, 4.0 * y, 0}), even(1));
    for (int x = 0; x < 128; ++x) {
      if ((x & y) == 0) add_branch(gasket, line({4.0 * x, 4.0 * y, 0}, {4.0 * x + 1, 4.0 * y, 0}), even(1));
    }
  }
  EXPECT_NEAR(known(measured(gasket).fractal_dimension), std::log2(3), 0.08);
  EXPECT_NEAR(known(measured(plane).fractal_dimension), 2, 0.02);
}

TEST(Measures, LeaveWhatIsUndefinedEmpty) {
  const Measures nothing = measured({}, {.roots = {{1, 2, 3}}});
  EXPECT_EQ(nothing.components, 0);
  EXPECT_FALSE(nothing.mean_diameter || nothing.mean_tortuosity || nothing.fractal_dimension ||
               nothing.density);
  for (const double length : {0.0, 1.0, 2.0}) {
    for (const double radius : {0.0, 1.0}) {
      const BranchMeasures stub = alone(3, line({}, {length, 0, 0}), even(radius));
      EXPECT_EQ(stub.mean_diameter, 2 * radius);
      EXPECT_NEAR(stub.cross_section_area, pi * radius, 1e-9);
      EXPECT_EQ(stub.tortuosity.has_value(), length > 0);
      EXPECT_FALSE(stub.curvature || stub.inflections || stub.narrowing_position);
    }
  }
}

TEST(Measures, RefuseNonsense) {
  Graph graph = small_tree();
  EXPECT_THROW(measured(graph, {.roots = {{NAN, 0, 0}}}), Error);
  EXPECT_THROW(measured(graph, {.examined = -1}), Error);
  EXPECT_THROW(measured(graph, {.mask = Image({.size = {9, 9, 1}}, PixelType::uint8)}), Error);
  graph.branches[1].points[3].x = NAN;
  EXPECT_THROW(measured(graph), Error);
  graph.branches[1].points.pop_back();
  EXPECT_THROW(measured(graph), Error);
}

}  // namespace tubula::test::measures_test
