#include "tubula/pipeline/results/strips.hpp"

#include <algorithm>
#include <cmath>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/render/reformat/resample.hpp"

namespace tubula::test::strips_test {

/// Straight, with a point about every half millimetre. Nodes at the same place are one.
void add_vessel(Graph& graph, const Vec3& from, const Vec3& to, double diameter) {
  Branch branch;
  for (const int end : {0, 1}) {
    const Vec3& place = end == 0 ? from : to;
    branch.nodes[end] = std::ranges::find(graph.nodes, place, &Node::position) - graph.nodes.begin();
    if (branch.nodes[end] < std::ssize(graph.nodes)) {
      graph.nodes[branch.nodes[end]].kind = NodeKind::junction;
    } else {
      graph.nodes.push_back({NodeKind::end, place});
    }
  }
  const int steps = static_cast<int>(2 * distance(from, to));
  for (int i = 0; i <= steps; ++i)
    branch.points.push_back(from + (to - from) * (static_cast<double>(i) / steps));
  branch.radii.assign(steps + 1, diameter / 2);
  graph.branches.push_back(branch);
}

Analysis with_finding(const Graph& graph, const Finding& finding, const Vec3& root) {
  Analysis analysis{.graph = graph, .measures = measure_graph(Context(), graph, {.roots = {root}})};
  analysis.measures.findings = {finding};
  return analysis;
}

/// Of the profile's point that is nearest to this distance from the finding.
float profile_at(const FindingView& view, double offset, const std::vector<float>& values) {
  const auto miss = [&](float along) { return std::abs(along - view.along - offset); };
  return values.at(std::ranges::min_element(view.distances, {}, miss) - view.distances.begin());
}

int strip_grey(const FindingView& view, double offset, double above, int plane = 0) {
  const Geometry& geometry = view.picture.geometry();
  const double row = (view.width * (plane + 0.5) - above) / geometry.spacing.y;
  return view.picture.data<std::uint8_t>()[static_cast<Index>(row) * geometry.size.x +
                                           std::lround((view.along + offset) / geometry.spacing.x)];
}

// Turned about z, with unequal spacing, and around the origin.
const Geometry kTurnedScan{.size = {160, 140, 60},
                           .spacing = {0.5, 0.6, 0.8},
                           .origin = {-7, -57, -24},
                           .direction = {Vec3{0.8, 0.6, 0}, Vec3{-0.6, 0.8, 0}, Vec3{0, 0, 1}}};
constexpr Vec3 kSacCentre{0, -3, 4};

/// A vessel of 4 mm along x with a ball of 7 mm at its side, at 300 over -100, and a speck of metal.
Image scan_with_sac() {
  return make_image<std::int16_t>(kTurnedScan, [](Index x, Index y, Index z) {
    const Vec3 place = kTurnedScan.index_to_world(Index3{x, y, z}.as<double>());
    if (distance(place, Vec3{15, 3, -4}) < 1.5) return 3000;
    return std::hypot(place.y, place.z) < 2 || distance(place, kSacCentre) < 3.5 ? 300 : -100;
  });
}

Analysis analysis_with_sac() {
  Graph graph;
  add_vessel(graph, {-25, 0, 0}, {25, 0, 0}, 4);
  return with_finding(graph,
                      {.kind = FindingKind::aneurysm,
                       .distance = 25,
                       .position = kSacCentre,
                       .diameter = 7,
                       .reference_diameter = 4,
                       .length = 7,
                       .neck = 3,
                       .height = 6.5},
                      {-25, 0, 0});
}

TUBULA_BACKEND_SUITE(FindingStrips, both_devices());

TEST_P(FindingStrips, ProbeARampExactlyAndNothingBeyondIt) {
  const Image ramp = make_image<std::int16_t>({.size = {5, 6, 7}},
                                              [](Index x, Index y, Index z) { return x + 10 * y - 100 * z; });
  const std::vector<float> values =
      probe_channel(context(), to_device(context(), ramp), 0,
                    {{1.25F, 2.5F, 3.75F}, {4.4F, -0.4F, 6.4F}, {1, 1, 6.6F}, {-0.6F, 1, 1}, {NAN, 1, 1}});
  EXPECT_NEAR(values[0], 1.25 + 25 - 375, 1e-3);
  EXPECT_NEAR(values[1], 4 - 600, 1e-3);
  for (const int outside : {2, 3, 4}) EXPECT_TRUE(std::isnan(values[outside]));
}

TEST_P(FindingStrips, HoldASacInTheirFirstPlaneWithoutConvertingTheScan) {
  Analysis analysis = analysis_with_sac();
  const Image scan = to_device(context(), scan_with_sac());
  const std::size_t peak = context().peak_memory();
  add_strips(context(), scan, analysis);
  EXPECT_LT(context().peak_memory(), peak + scan.byte_count() / 2);

  const FindingView view = finding_views(analysis).at(0);
  ASSERT_FALSE(view.picture.empty());
  EXPECT_NEAR(view.across, 5, 0.01);
  EXPECT_EQ(view.window, (std::array{-100.0F, 500.0F}));
  constexpr int kLumen = 255 * 400 / 600;
  for (const auto& [offset, above] : {std::pair{0.0, 7.5}, {-2.5, 5}, {2.5, 5}, {-15, 0}, {20, 1}})
    EXPECT_NEAR(strip_grey(view, offset, above), kLumen, 20) << offset << ", " << above;
  for (const auto& [offset, above] : {std::pair{0.0, 9.8}, {-4.7, 5}, {4.7, 5}, {0, -5}})
    EXPECT_LT(strip_grey(view, offset, above), 20) << offset << ", " << above;
  EXPECT_NEAR(strip_grey(view, 0, 0, 1), kLumen, 20);
  EXPECT_EQ(strip_grey(view, 0, 5, 1) + strip_grey(view, 0, -5, 1), 0);
}

TEST(FindingViews, KeepTheirStripsOnlyWhileTheyRunTheSameWay) {
  Analysis analysis = analysis_with_sac();
  EXPECT_TRUE(finding_views(analysis).at(0).picture.empty());
  add_strips(Context(), scan_with_sac(), analysis);
  const Finding finding = analysis.measures.findings[0];
  const auto has_picture = [&](const Graph& graph, const Vec3& root) {
    Analysis edited = with_finding(graph, finding, root);
    edited.strips = analysis.strips;
    return !finding_views(edited).at(0).picture.empty();
  };
  Graph graph = analysis.graph;
  add_vessel(graph, {0, 30, 0}, {20, 30, 0}, 2);
  EXPECT_TRUE(has_picture(graph, {-25, 0, 0}));
  EXPECT_FALSE(has_picture(graph, {25, 0, 0}));
  graph.branches[0].points[40].y += 1;
  EXPECT_FALSE(has_picture(graph, {-25, 0, 0}));
}

TEST(FindingViews, AreCutForTheMostConfidentAlone) {
  Analysis analysis = analysis_with_sac();
  const Image scan = scan_with_sac();
  Finding finding = analysis.measures.findings[0];
  for (const auto& [confident, expected] : {std::pair{3, 16}, {30, 30}, {70, 64}}) {
    analysis.measures.findings.clear();
    for (int i = 0; i < 80; ++i) {
      finding.position.x = 0.01 * i;
      finding.confidence = i < confident ? 0.9 : 0.1;
      analysis.measures.findings.push_back(finding);
    }
    add_strips(Context(), scan, analysis);
    const std::vector<FindingView> views = finding_views(analysis);
    ASSERT_EQ(views.size(), 80);
    for (int i = 0; i < 80; ++i) EXPECT_EQ(views[i].picture.empty(), i >= expected);
  }
}

TEST(FindingViews, KeepASacAtItsParentWhenAnotherStretchPassesNearer) {
  Graph graph;
  add_vessel(graph, {-50, 0, 0}, {8, 0, 0}, 2);
  add_vessel(graph, {8, 0, 0}, {8, 9, 0}, 1.5);
  add_vessel(graph, {8, 9, 0}, {-50, 9, 0}, 1);
  const Finding sac{.kind = FindingKind::aneurysm,
                    .distance = 50,
                    .position = {0, 6, 0},
                    .diameter = 10,
                    .reference_diameter = 2,
                    .neck = 2,
                    .height = 10};
  const FindingView view = finding_views(with_finding(graph, sac, {-50, 0, 0})).at(0);
  EXPECT_NEAR(view.across, 6, 0.1);
  EXPECT_EQ(profile_at(view, 0, view.diameters), 2);
}

TEST(FindingViews, RunFromTheParentIntoTheWiderDaughter) {
  // The narrowed branch is stored against the flow, and its sister is wider than their parent.
  Graph graph;
  add_vessel(graph, {0, 8, 0}, {0, 0, 0}, 3);
  add_vessel(graph, {-40, 0, 0}, {0, 0, 0}, 5);
  add_vessel(graph, {0, 0, 0}, {40, 0, 0}, 6);
  add_vessel(graph, {0, 8, 0}, {-20, 28, 0}, 1);
  add_vessel(graph, {0, 8, 0}, {0, 28, 20}, 2);
  graph.branches[0].radii[14] = 0.5;
  graph.branches[1].min_diameters.assign(81, 4);
  graph.branches[1].max_diameters.assign(81, 6.25);
  const Finding finding{
      .distance = 7, .position = {0, 1, 0}, .diameter = 1, .reference_diameter = 3, .length = 2};
  const FindingView view = finding_views(with_finding(graph, finding, {-40, 0, 0})).at(0);
  EXPECT_NEAR(view.along, view.length / 2, 1);
  EXPECT_TRUE(std::ranges::is_sorted(view.distances));
  EXPECT_EQ(profile_at(view, 0, view.diameters), 1);
  EXPECT_EQ(profile_at(view, -10, view.diameters), 5);
  EXPECT_EQ(profile_at(view, 4, view.diameters), 3);
  EXPECT_EQ(profile_at(view, 12, view.diameters), 2);
  EXPECT_EQ(profile_at(view, -10, view.min_diameters), 4);
  EXPECT_EQ(profile_at(view, -10, view.max_diameters), 6.25);
  EXPECT_TRUE(std::isnan(profile_at(view, 4, view.max_diameters)));
}

TEST(FindingViews, CrossAGapToTheVesselBeyondOrRunStraightOn) {
  Graph graph;
  add_vessel(graph, {-40, 0, 0}, {-2, 0, 0}, 4);
  const Finding gap{.distance = 38, .reference_diameter = 4, .length = 4};
  const FindingView alone = finding_views(with_finding(graph, gap, {-40, 0, 0})).at(0);
  EXPECT_NEAR(alone.along, alone.length / 2, 1);
  EXPECT_TRUE(std::isnan(alone.diameters.back()));
  EXPECT_TRUE(alone.max_diameters.empty());

  add_vessel(graph, {40, 9, 0}, {2, 0, 0}, 3);
  add_vessel(graph, {-1, 3, 0}, {-1, 30, 0}, 1);
  const FindingView view = finding_views(with_finding(graph, gap, {-40, 0, 0})).at(0);
  EXPECT_EQ(profile_at(view, -3, view.diameters), 4);
  EXPECT_EQ(profile_at(view, 0, view.diameters), 0);
  EXPECT_EQ(profile_at(view, 3, view.diameters), 3);
  EXPECT_EQ(view.diameters.back(), 3);
}

TEST(FindingViews, ShowADarkVesselOfAPhotographInItsClearestChannel) {
  Image photograph({.size = {100, 40, 1}, .units = Units::pixels}, PixelType::uint8, 3);
  std::uint8_t* value = photograph.data<std::uint8_t>();
  for (Index y = 0; y < 40; ++y) {
    for (Index x = 0; x < 100; ++x) {
      // A bright fleck lies above the vessel.
      const bool is_fleck = std::abs(x - 60) < 3 && std::abs(y - 14) < 3;
      for (const int level :
           std::abs(y - 20) < 3 ? std::array{200, 60, 30} : std::array{210, is_fleck ? 200 : 120, 40})
        *value++ = level;
    }
  }
  Graph graph{.dimension = 2, .units = Units::pixels};
  add_vessel(graph, {5, 20, 0}, {95, 20, 0}, 5);
  Analysis analysis = with_finding(
      graph, {.distance = 45, .position = {50, 20, 0}, .diameter = 4, .reference_diameter = 5}, {5, 20, 0});
  add_strips(Context(), photograph, analysis);
  const FindingView view = finding_views(analysis).at(0);
  EXPECT_EQ(view.window, (std::array{60.0F, 150.0F}));
  EXPECT_EQ(strip_grey(view, 0, 0), 0);
  EXPECT_EQ(strip_grey(view, 10, 6), 255);
  EXPECT_EQ(strip_grey(view, 10, -6), 170);
}

}  // namespace tubula::test::strips_test
