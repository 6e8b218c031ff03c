#include "tubula/graph/edit.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <numbers>

#include "io/files.hpp"
#include "support/curves.hpp"
#include "tubula/graph/measures.hpp"

namespace tubula::test::edit_test {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pointwise;

/// A trunk along x, of branches 0, 2 and 4, with the twigs 1 and 3 along y. Branch 2 runs backward.
Graph comb() {
  Graph graph = one_branch(3, line({}, {40, 0, 0}), even(3));
  add_branch(graph, line({40, 0, 0}, {40, 20, 0}), even(1));
  add_branch(graph, line({70, 0, 0}, {40, 0, 0}), even(2.5));
  add_branch(graph, line({70, 0, 0}, {70, 15, 0}), even(1));
  add_branch(graph, line({70, 0, 0}, {95, 0, 0}), even(2));
  return graph;
}

/// Checks on the way that each branch runs between its nodes.
Graph edited(const Graph& graph, const Edits& edits) {
  Graph result = edit_graph(Context(), graph, edits);
  for (const Branch& branch : result.branches) {
    EXPECT_EQ(branch.points.front(), result.nodes.at(branch.nodes[0]).position);
    EXPECT_EQ(branch.points.back(), result.nodes.at(branch.nodes[1]).position);
  }
  return result;
}

auto has_lengths(const std::vector<double>& expected) {
  const auto lengths = [](const Graph& graph) {
    std::vector<double> values(graph.branches.size());
    std::ranges::transform(graph.branches, values.begin(), &Branch::length);
    return values;
  };
  return testing::ResultOf(lengths, Pointwise(DoubleNear(1e-3), expected));
}

Index count_of(const Graph& graph, NodeKind kind) {
  return std::ranges::count(graph.nodes, kind, &Node::kind);
}

std::vector<Vec3> root_places(const Graph& graph) {
  std::vector<Vec3> places;
  for (const Index node : measure_graph(Context(), graph).roots) places.push_back(graph.nodes[node].position);
  return places;
}

TEST(Edit, MergesWhatADeletionLeavesUnlessLabelsOrNamesDiffer) {
  EXPECT_THAT(edited(comb(), {.deletions = {3, 1}}), has_lengths({95}));
  Graph labelled = comb();
  labelled.branches[4].label = 7;
  const Graph two = edited(labelled, {.deletions = {1, 3}});
  EXPECT_THAT(two, has_lengths({70, 25}));
  EXPECT_EQ(count_of(two, NodeKind::border), 1);
  EXPECT_THAT(edited(comb(), {.deletions = {1, 3}, .names = {{0, "trunk"}}}), has_lengths({40, 55}));
  EXPECT_TRUE(edited(comb(), {.deletions = {0, 1, 2, 3, 4}}).nodes.empty());
}

TEST(Edit, LeavesARingWhenItsStalkGoes) {
  Graph graph = one_branch(2, helix(10, 0, 2 * std::numbers::pi), even(1));
  graph.branches[0].points.back() = graph.branches[0].points.front();
  add_branch(graph, line({10, 0, 0}, {30, 0, 0}), even(1));
  EXPECT_EQ(count_of(edited(graph, {.deletions = {1}}), NodeKind::loop), 1);
}

TEST(Edit, SplitsBetweenPointsAndJoinsAgain) {
  Graph cone = one_branch(3, line({}, {10, 0, 0}), [](double t) { return 1 + t; });
  cone.branches[0].min_diameters = cone.branches[0].max_diameters = cone.branches[0].radii;
  const Graph parts = edited(cone, {.names = {{0, "cone"}}, .splits = {{2.5, 1, 0}, {7, 0, 0}}});
  EXPECT_THAT(parts, has_lengths({2.5, 4.5, 3}));
  EXPECT_DOUBLE_EQ(parts.branches[1].radii.front(), 1.25);
  EXPECT_DOUBLE_EQ(parts.branches[0].max_diameters.back(), 1.25);
  EXPECT_EQ(parts.branches[2].name, "cone");
  EXPECT_THAT(edited(parts, {.deletions = {2}}), has_lengths({2.5, 4.5}));
  const Graph whole = edited(parts, {.joins = {{1, 0}, {2, 1}}});
  EXPECT_THAT(whole, has_lengths({10}));
  EXPECT_NEAR(whole.branches[0].mean_diameter(), 3, 1e-9);
}

TEST(Edit, BridgesAGapToAnEndOrToASide) {
  Graph graph = comb();
  add_branch(graph, line({120, 0, 0}, {101, 0, 0}), even(1));
  add_branch(graph, line({20, -8, 0}, {20, -30, 0}), even(1));
  graph.branches[5].name = "tail";
  const Graph joined = edited(graph, {.joins = {{4, 5}, {0, 6}}});
  EXPECT_THAT(joined, has_lengths({20, 20, 30, 15, 50, 30, 20}));
  EXPECT_EQ(count_of(joined, NodeKind::junction), 3);
  EXPECT_EQ(joined.branches[4].name, "tail");
  EXPECT_DOUBLE_EQ(joined.branches[4].radii.at(28), 1.5);
}

TEST(Edit, PartsTwoVesselsThatTouch) {
  Graph graph;
  for (const int degrees : {0, 60, 180, 240}) add_branch(graph, line({}, heading(degrees) * 40), even(2));
  const Graph parted = edited(graph, {.joins = {{0, 2}}});
  EXPECT_THAT(parted, has_lengths({80, 80}));
  EXPECT_EQ(measure_graph(Context(), parted).components, 2);
}

TEST(Edit, KeepsTheShortestPaths) {
  Graph graph = comb();
  add_branch(graph, line({40, 20, 0}, {70, 15, 0}), even(1));
  const Graph path = edited(graph, {.path = {{90, 1, 0}, {12.5, 0, 1}}});
  EXPECT_THAT(path, has_lengths({77.5}));
  EXPECT_THAT(root_places(path), ElementsAre(Vec3{90, 0, 0}));
  EXPECT_NEAR(edited(graph, {.path = {{10, 0, 0}, {40, 10, 0}, {80, 0, 0}}}).total_length(), 80, 1e-9);
}

TEST(Edit, KeepsASubtreeAndRootsItAtTheCut) {
  const Graph lower = edited(comb(), {.subtree = {{50, 0, 0}}});
  EXPECT_THAT(lower, has_lengths({20, 15, 25}));
  EXPECT_THAT(root_places(lower), ElementsAre(Vec3{50, 0, 0}));
  EXPECT_NEAR(edited(comb(), {.subtree = {{30, 0, 0}, {60, 0, 0}}}).total_length(), 50, 1e-9);
  EXPECT_NEAR(edited(comb(), {.subtree = {{50, 0, 0}}, .roots = {{95, 0, 0}}}).total_length(), 70, 1e-9);
  const Graph fork = edited(comb(), {.subtree = {{70.5, 0, 0}}});
  EXPECT_THAT(fork, has_lengths({15, 25}));
  EXPECT_THAT(root_places(fork), ElementsAre(Vec3{70, 0, 0}));
}

TEST(Edit, ReplacesOnlyTheRootsOfTheSameTree) {
  Graph graph = comb();
  add_branch(graph, line({0, 50, 0}, {30, 50, 0}), [](double t) { return 2 - t; });
  graph.roots = {{40, 19, 0}, {29, 50, 0}};
  EXPECT_THAT(root_places(edited(graph, {.roots = {{90, 0, 0}}})),
              ElementsAre(Vec3{95, 0, 0}, Vec3{30, 50, 0}));
  EXPECT_THAT(root_places(edited(graph, {.deletions = {1}})), ElementsAre(Vec3{30, 50, 0}, Vec3{}));
}

TEST(Edit, DropsASacWithItsBranch) {
  Graph graph = comb();
  graph.sacs = {{.base = {10, 0, 0}, .diameter = 4}, {.base = {40, 2, 0}, .diameter = 5}};
  const auto of_diameter = [](double diameter) { return testing::Field(&Sac::diameter, diameter); };
  EXPECT_THAT(edited(graph, {.deletions = {1}}).sacs, ElementsAre(of_diameter(4)));
  EXPECT_THAT(edited(graph, {.subtree = {{20, 0, 0}}}).sacs, ElementsAre(of_diameter(5)));
}

TEST(Edit, NamesWhatIsWrong) {
  Graph graph = comb();
  add_branch(graph, line({0, 50, 0}, {30, 50, 0}), even(1));
  const std::vector<std::pair<Edits, std::string>> faults{
      {{.deletions = {6}}, "no branch 6 to delete; ids run from 0 to 5"},
      {{.names = {{-1, "x"}}}, "no branch -1 to name"},
      {{.deletions = {1}, .joins = {{1, 5}}}, "branch 1 is deleted"},
      {{.joins = {{2, 2}}}, "itself"},
      {{.joins = {{0, 2}}}, "a third leaves their junction"},
      {{.splits = {{20, 0, 30}}}, "the split at 20,0,30 is 30 mm from"},
      {{.deletions = {5}, .splits = {{10, 50, 0}}}, "nearest branch that is left"},
      {{.splits = {{96, 0, 0}}}, "where branch 4 ends"},
      {{.roots = {{NAN, 0, 0}}}, "not a finite point"},
      {{.path = {{5, 0, 0}}}, "two points"},
      {{.path = {{5, 0, 0}, {5, 50, 0}}}, "not connected"},
      {{.path = {{5, 0, 0}, {5, 0, 0}}}, "further apart"},
      {{.subtree = {{95, 0, 0}}}, "nothing is downstream of 95,0,0"},
      {{.subtree = {{50, 0, 0}, {10, 0, 0}}}, "10,0,0 is not in the subtree"}};
  for (const auto& fault : faults)
    EXPECT_THAT(error_of(ErrorKind::usage, [&] { edited(graph, fault.first); }), HasSubstr(fault.second));
}

}  // namespace tubula::test::edit_test
