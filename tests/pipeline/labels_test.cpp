#include "tubula/graph/link/labels.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <numbers>
#include <random>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "support/tubes.hpp"
#include "tubula/core/error.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/pipeline/analyze.hpp"

namespace tubula::test::labels_test {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pair;

const Geometry kLabelGrid{.size = {80, 60, 24}, .spacing = {0.5, 0.5, 0.5}, .origin = {-20, 7, 100}};

Vec3 on_label_grid(double x, double y) {
  return kLabelGrid.index_to_world({x, y, 11.7});
}

template <class Label>
Image label_map(const Tubes& tubes, const Label& label_at) {
  const Image mask = tube_mask(kLabelGrid, tubes);
  const auto* set = mask.data<std::uint8_t>();
  return make_image<std::int16_t>(
      kLabelGrid, [&](Index x, Index y, Index z) { return *set++ != 0 ? label_at(x, y, z) : 0; });
}

/// -1 stands for no label.
std::multimap<Index, double> lengths_by_label(const Graph& graph) {
  std::multimap<Index, double> lengths;
  for (const Branch& branch : graph.branches) lengths.emplace(branch.label.value_or(-1), branch.length());
  return lengths;
}

Index count_nodes_of_kind(const Graph& graph, NodeKind kind) {
  return std::ranges::count(graph.nodes, kind, &Node::kind);
}

using Colour = std::array<std::uint8_t, 3>;

/// An artery of 160 pixels across a vein of 160, and a vessel of 50 apart from both.
Image crossing_picture(double degrees, const Colour& overlap, const Colour& paper) {
  const Vec3 centre{100.3, 110.2, 0};
  const Vec3 half =
      Vec3{std::cos(degrees * std::numbers::pi / 180), std::sin(degrees * std::numbers::pi / 180), 0} * 80.0;
  Image picture({.size = {200, 200, 1}, .units = Units::pixels}, PixelType::uint8, 3);
  for (Index i = 0; i < 200 * 200; ++i) {
    const Vec3 at = Index3{i % 200, i / 200, 0}.as<double>();
    const bool in_artery = distance_to_axes(at, {{centre - half, centre + half, 0}}) < 4;
    const bool in_vein = distance_to_axes(at, {{centre - Vec3{80, 0, 0}, centre + Vec3{80, 0, 0}, 0}}) < 5;
    const bool in_other = distance_to_axes(at, {{{20, 10, 0}, {70, 10, 0}, 0}}) < 3;
    const Colour colour = in_artery && in_vein ? overlap
                          : in_artery          ? Colour{255, 0, 0}
                          : in_vein            ? Colour{0, 0, 255}
                          : in_other           ? Colour{0, 255, 0}
                                               : paper;
    std::ranges::copy(colour, picture.data<std::uint8_t>() + 3 * i);
  }
  return picture;
}

TUBULA_BACKEND_SUITE(MaskLabels, both_devices());

TEST_P(MaskLabels, ABranchEndsWhereItsLabelChanges) {
  const Tubes rod{{on_label_grid(10, 30), on_label_grid(70, 30), 2}};
  const Image labels = label_map(rod, [](Index x, Index, Index) { return x < 30 ? 4 : x < 37 ? 300 : 2; });
  const Graph graph =
      analyze_mask(context(), to_device(context(), labels), {}, {.names = {{4, "root"}, {2, "tip"}}}).graph;
  EXPECT_THAT(lengths_by_label(graph),
              ElementsAre(Pair(2, DoubleNear(16.75, 0.5)), Pair(4, DoubleNear(9.75, 0.5)),
                          Pair(300, DoubleNear(3.5, 0.15))));
  EXPECT_EQ(count_nodes_of_kind(graph, NodeKind::border), 2);
  EXPECT_NEAR(graph.total_length(), analyze_mask(context(), tube_mask(kLabelGrid, rod)).graph.total_length(),
              1e-9);
  for (const Branch& branch : graph.branches) {
    EXPECT_EQ(branch.name, branch.label == 4 ? "root" : branch.label == 2 ? "tip" : "");
    EXPECT_EQ(branch.points.front(), graph.nodes.at(branch.nodes[0]).position);
    EXPECT_EQ(branch.points.back(), graph.nodes.at(branch.nodes[1]).position);
  }
}

TEST_P(MaskLabels, ARaggedBorderIsOneBorder) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    std::mt19937 random(seed);
    const Image labels =
        label_map({{on_label_grid(10, 25), on_label_grid(70, 35), 2.5}},
                  [&](Index x, Index, Index) { return x + static_cast<Index>(random() % 9) < 44 ? 1 : 2; });
    EXPECT_THAT(lengths_by_label(analyze_mask(context(), labels).graph),
                ElementsAre(Pair(1, DoubleNear(15, 2.5)), Pair(2, DoubleNear(15.4, 2.5))));
  }
}

TEST_P(MaskLabels, ASideBranchHasItsLabelFromTheJunctionOn) {
  const Tube trunk{on_label_grid(10, 14), on_label_grid(70, 14), 3.5};
  for (const double tip : {30, 50, 70}) {
    const Image labels = label_map(
        {trunk, {on_label_grid(30, 14), on_label_grid(tip, 50), 1.2}}, [&](Index x, Index y, Index z) {
          return distance_to_axes(kLabelGrid.index_to_world(Index3{x, y, z}.as<double>()), {trunk}) <
                         trunk.radius
                     ? 1
                     : 2;
        });
    const Graph graph = analyze_mask(context(), labels).graph;
    EXPECT_THAT(lengths_by_label(graph), ElementsAre(testing::Key(1), testing::Key(1), testing::Key(2)));
    EXPECT_EQ(count_nodes_of_kind(graph, NodeKind::border), 0);
  }
}

TEST_P(MaskLabels, ARingOfTwoLabelsIsTwoBranches) {
  for (const double turn : {0.0, 1.0, 2.0}) {
    const Image labels = label_map(ring(on_label_grid(40, 30), 10, 1.5, 0), [&](Index x, Index y, Index) {
      return std::cos(turn) * static_cast<double>(x - 40) + std::sin(turn) * static_cast<double>(y - 30) < 0.5
                 ? 1
                 : 2;
    });
    const Graph graph = analyze_mask(context(), labels).graph;
    EXPECT_THAT(lengths_by_label(graph),
                ElementsAre(Pair(1, DoubleNear(31.9, 1)), Pair(2, DoubleNear(30.9, 1))));
    EXPECT_EQ(count_nodes_of_kind(graph, NodeKind::border), std::ssize(graph.nodes));
    EXPECT_THAT(graph.degrees(), ElementsAre(2, 2));
  }
}

TEST_P(MaskLabels, ABinaryMaskHasALabelOnlyIfItIsPickedOrNamed) {
  const Image mask =
      to_device(context(), tube_mask(kLabelGrid, {{on_label_grid(10, 30), on_label_grid(70, 30), 2}}));
  EXPECT_EQ(analyze_mask(context(), mask).graph.branches.at(0).label, std::nullopt);
  EXPECT_EQ(analyze_mask(context(), mask, {}, {{1}}).graph.branches.at(0).label, 1);
  EXPECT_EQ(analyze_mask(context(), mask, {}, {.names = {{1, "aorta"}}}).graph.branches.at(0).name, "aorta");
  EXPECT_THAT(analyze_mask(context(), mask, {}, {.names = {{2, "aorta"}}}).warnings,
              ElementsAre(testing::HasSubstr("none of the names")));
}

TEST_P(MaskLabels, ArteriesAndVeinsRunOnThroughACrossing) {
  for (const double degrees : {90, 55, 25}) {
    for (const Colour& overlap :
         {Colour{0, 255, 0}, Colour{255, 0, 255}, Colour{255, 0, 0}, Colour{0, 0, 255}}) {
      SCOPED_TRACE(testing::Message() << degrees << " degrees, " << testing::PrintToString(overlap));
      const Colour paper = degrees == 55 ? Colour{255, 255, 255} : Colour{};
      const Graph graph = analyze_mask(context(), crossing_picture(degrees, overlap, paper)).graph;
      EXPECT_THAT(
          lengths_by_label(graph),
          ElementsAre(Pair(-1, DoubleNear(50, 3)), Pair(1, DoubleNear(160, 3)), Pair(2, DoubleNear(160, 3))));
      for (const Branch& branch : graph.branches) {
        EXPECT_EQ(branch.name, branch.label == 1 ? "artery" : branch.label == 2 ? "vein" : "");
        EXPECT_NEAR(branch.mean_diameter(), branch.label == 1 ? 8 : branch.label == 2 ? 10 : 5, 0.5);
      }
    }
  }
  EXPECT_THAT(
      lengths_by_label(analyze_mask(context(), crossing_picture(60, {255, 0, 0}, {}), {}, {{2}}).graph),
      ElementsAre(Pair(2, DoubleNear(160, 3))));
}

TEST_P(MaskLabels, AScanIsLabelledFromAMaskOnAnotherGrid) {
  const Tubes rod{{on_label_grid(10, 30), on_label_grid(70, 30), 2}};
  // Its background is 1, and it ends short of the scan.
  const Geometry coarse{.size = {50, 20, 14}, .spacing = {0.75, 0.75, 0.75}, .origin = {-19, 15, 101}};
  const Image mask = make_image<std::uint8_t>(coarse, [&](Index x, Index y, Index z) {
    return distance_to_axes(coarse.index_to_world(Index3{x, y, z}.as<double>()), rod) > 2 ? 1
           : x < 19                                                                       ? 2
                                                                                          : 3;
  });
  const Image scan = tube_scan(kLabelGrid, rod, 5);
  const Analysis analysis = analyze(context(), scan, {.mask = mask, .labelling = {.names = {{3, "distal"}}}});
  EXPECT_THAT(lengths_by_label(analysis.graph),
              ElementsAre(Pair(2, DoubleNear(9.9, 1)), Pair(3, DoubleNear(20.1, 1))));
  EXPECT_EQ(std::ranges::count(analysis.graph.branches, "distal", &Branch::name), 1);
  EXPECT_THAT([&] { analyze(context(), scan, {.mask = mask, .floor = 3}); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("floor is for seeking vessels")));
}

TEST(LabelBranches, CutsEveryProfileWithThePoints) {
  Graph graph{
      .nodes = {{NodeKind::end, {0, 0, 0}}, {NodeKind::end, {20, 0, 0}}},
      .branches = {{{0, 1}, {{0, 0, 0}, {8, 0, 0}, {20, 0, 0}}, {1, 1, 2.2}, {2, 2, 3.2}, {2, 2, 14}}}};
  label_branches(graph, {.size = {21, 1, 1}}, [](const std::vector<Index>& offsets) {
    std::vector<std::optional<Index>> labels(offsets.size());
    std::ranges::transform(offsets, labels.begin(), [](Index x) { return x < 13 ? 1 : 2; });
    return labels;
  });
  ASSERT_EQ(graph.branches.size(), 2U);
  const double cut = graph.nodes.at(2).position.x;
  EXPECT_NEAR(cut, 12.5, 0.13);
  EXPECT_THAT(graph.branches[0].radii, ElementsAre(1, 1, DoubleNear(1 + (cut - 8) / 10, 1e-12)));
  EXPECT_THAT(graph.branches[0].min_diameters, ElementsAre(2, 2, DoubleNear(2 + (cut - 8) / 10, 1e-12)));
  EXPECT_THAT(graph.branches[1].max_diameters, ElementsAre(DoubleNear(cut - 6, 1e-12), 14));
}

}  // namespace tubula::test::labels_test
