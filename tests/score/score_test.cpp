#include "tubula/score/score.hpp"

#include <cmath>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "tubula/core/error.hpp"

namespace tubula::test::score_test {

// An odd size leaves a tail after the last whole vector.
const Geometry kGrid{.size = {101, 7, 7}};

Image slab(Index from, Index to) {
  return make_image<std::int16_t>(kGrid,
                                  [=](Index x, Index, Index) { return x >= from && x < to ? 300 : 0; });
}

void add_line(Graph& graph, const Vec3& from, const Vec3& to, double radius) {
  const Index first = std::ssize(graph.nodes);
  graph.nodes.push_back({NodeKind::end, from});
  graph.nodes.push_back({NodeKind::end, to});
  graph.branches.push_back({{first, first + 1}, {from, to}, {radius, radius}});
}

Graph line(const Vec3& from, const Vec3& to, double radius) {
  Graph graph;
  add_line(graph, from, to, radius);
  return graph;
}

TUBULA_BACKEND_SUITE(ScoreMasks, every_backend());

TEST_P(ScoreMasks, CountsTheOverlapOfSlabs) {
  const MaskScore score = score_masks(context(), slab(61, 101), slab(21, 101));
  EXPECT_DOUBLE_EQ(score.precision, 1);
  EXPECT_DOUBLE_EQ(score.recall, 0.5);
  EXPECT_DOUBLE_EQ(score.dice, 2.0 / 3);
  EXPECT_DOUBLE_EQ(score_masks(context(), slab(0, 40), slab(30, 101)).precision, 0.25);
}

TEST_P(ScoreMasks, ClDiceCountsLengthAndNotWidth) {
  const auto rod = [](Index half_width, Index length) {
    return make_image<std::uint8_t>(kGrid, [=](Index x, Index y, Index z) {
      return x < length && std::abs(y - 3) <= half_width && std::abs(z - 3) <= half_width;
    });
  };
  const MaskScore wider = score_masks(context(), rod(2, 100), rod(1, 100));
  EXPECT_DOUBLE_EQ(wider.dice, 18.0 / 34);
  EXPECT_DOUBLE_EQ(wider.cl_dice, 1);
  EXPECT_DOUBLE_EQ(score_masks(context(), rod(0, 25), rod(0, 100)).cl_dice, 0.4);
}

TEST_P(ScoreMasks, EmptyMasksHaveDefinedScores) {
  const MaskScore both = score_masks(context(), slab(0, 0), slab(0, 0));
  EXPECT_EQ(both.dice + both.precision + both.recall + both.cl_dice, 4);
  const MaskScore one = score_masks(context(), slab(0, 0), slab(0, 9));
  EXPECT_EQ(one.dice + one.precision + one.recall + one.cl_dice, 0);
}

TEST_P(ScoreMasks, RefusesDifferentGrids) {
  const Image moved = slab(0, 9).with_geometry({.size = kGrid.size, .origin = {1, 0, 0}});
  EXPECT_THROW(score_masks(context(), slab(0, 9), moved), Error);
}

TEST(ScoreGraphs, MeasuresAParallelLine) {
  const GraphScore score =
      score_graphs(line({0, 0.3, 0.4}, {50, 0.3, 0.4}, 1.2), line({0, 0, 0}, {50, 0, 0}, 1));
  EXPECT_EQ(score.overlap, 1);
  EXPECT_NEAR(score.mean_distance.value(), 0.5, 1e-9);
  EXPECT_NEAR(score.median_distance.value(), 0.5, 1e-9);
  EXPECT_NEAR(score.radius_error.value(), 0.2, 1e-9);
  EXPECT_EQ(score.length_ratio, 1);
}

TEST(ScoreGraphs, MatchesByTheTrueRadiusAlone) {
  const GraphScore score = score_graphs(line({0, 1.1, 0}, {50, 1.1, 0}, 9), line({0, 0, 0}, {50, 0, 0}, 1));
  EXPECT_EQ(score.overlap, 0);
  EXPECT_FALSE(score.mean_distance);
}

TEST(ScoreGraphs, WeighsMissedAndFalseVesselsByLength) {
  Graph result = line({0, 0, 0}, {39, 0, 0}, 1);
  add_line(result, {0, 20, 0}, {13, 20, 0}, 1);
  const GraphScore score = score_graphs(result, line({0, 0, 0}, {100, 0, 0}, 1));
  EXPECT_NEAR(score.recall, 0.4, 1e-3);
  EXPECT_NEAR(score.precision, 0.75, 1e-9);
  EXPECT_NEAR(score.overlap, 79.0 / 152, 1e-3);
  EXPECT_NEAR(score.length_ratio.value(), 0.52, 1e-9);
  EXPECT_EQ(score.result_branches, 2);
  EXPECT_EQ(score.true_branches, 1);
}

TEST(ScoreGraphs, TellsTheMedianFromTheMean) {
  Graph result = line({0, 0.1, 0}, {30, 0.1, 0}, 1);
  add_line(result, {30, 0.9, 0}, {40, 0.9, 0}, 1);
  const GraphScore score = score_graphs(result, line({0, 0, 0}, {40, 0, 0}, 1));
  EXPECT_NEAR(score.mean_distance.value(), 0.3, 1e-9);
  EXPECT_NEAR(score.median_distance.value(), 0.1, 1e-9);
}

TEST(ScoreGraphs, LeavesJunctionsOutOfTheErrors) {
  Graph truth{.nodes = {{NodeKind::junction, {0, 0, 0}}}};
  for (const Vec3& end : {Vec3{20, 0, 0}, Vec3{-20, 0, 0}, Vec3{0, 20, 0}}) {
    const double radius = end.x < 0 ? 2 : 1;
    truth.branches.push_back({{0, std::ssize(truth.nodes)}, {Vec3{}, end}, {radius, radius}});
    truth.nodes.push_back({NodeKind::end, end});
  }
  const auto score_with_error_until = [&](double x) {
    Graph result = line({0, 0, 0.5}, {x, 0, 0.5}, 1);
    add_line(result, {x, 0, 0}, {20, 0, 0}, 1);
    return score_graphs(result, truth).mean_distance.value();
  };
  EXPECT_NEAR(score_with_error_until(3.8), 0, 1e-9);
  EXPECT_NEAR(score_with_error_until(8), 0.5 * 4 / 16, 0.005);
}

TEST(ScoreGraphs, HandlesManyPoints) {
  const auto helix = [](double width) {
    Graph graph = line({}, {}, 0.5);
    graph.branches[0].points.clear();
    for (int i = 0; i < 100000; ++i)
      graph.branches[0].points.push_back(
          {width * std::cos(i * 0.002), width * std::sin(i * 0.002), i * 0.001});
    graph.branches[0].radii.assign(100000, 0.5);
    return graph;
  };
  EXPECT_NEAR(score_graphs(helix(20.25), helix(20)).mean_distance.value(), 0.25, 1e-4);
}

TEST(ScoreGraphs, EmptyGraphsHaveDefinedScores) {
  const Graph one = line({0, 0, 0}, {5, 0, 0}, 1);
  EXPECT_EQ(score_graphs({}, {}).overlap, 1);
  EXPECT_EQ(score_graphs({}, one).overlap, 0);
  EXPECT_EQ(score_graphs({}, one).length_ratio, 0);
  EXPECT_EQ(score_graphs(one, {}).overlap, 0);
  EXPECT_FALSE(score_graphs(one, {}).length_ratio);
}

TEST(ScoreGraphs, RefusesGraphsThatCannotBeCompared) {
  EXPECT_THROW(score_graphs({.units = Units::pixels}, {}), Error);
  EXPECT_THROW(score_graphs(line({}, {std::nan(""), 0, 0}, 1), {}), Error);
}

}  // namespace tubula::test::score_test
