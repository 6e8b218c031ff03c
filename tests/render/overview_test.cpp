#include "tubula/render/overview/overview.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "tubula/render/draw/canvas.hpp"
#include "tubula/render/draw/label_groups.hpp"

namespace tubula::test::overview_test {

template <class T>
void expect_plain_maxima(const Context& context, const Index3& size, int offset) {
  const auto value = [&](Index x, Index y, Index z) {
    return static_cast<T>((x * 7919 + y * y * 104729 + z * x * 31 + z * 613) % 101 + (x + y + z) % 150 +
                          offset);
  };
  std::array expected{std::vector<float>(size.y * size.z, -1e9F), std::vector<float>(size.x * size.z, -1e9F),
                      std::vector<float>(size.x * size.y, -1e9F)};
  const Image image = make_image<T>({.size = size}, [&](Index x, Index y, Index z) {
    for (float* most :
         {&expected[0][z * size.y + y], &expected[1][z * size.x + x], &expected[2][y * size.x + x]})
      *most = std::max(*most, static_cast<float>(value(x, y, z)));
    return value(x, y, z);
  });
  const Projections projections = project(context, image);
  for (int axis = 0; axis < 3; ++axis)
    EXPECT_EQ(projections.along[axis].values, expected[axis]) << "axis " << axis;
}

Colour colour_at(const Image& picture, Index x, Index y) {
  const std::uint8_t* pixel = picture.data<std::uint8_t>() + 3 * (y * picture.geometry().size.x + x);
  return {pixel[0], pixel[1], pixel[2]};
}

// 60 x 40 x 30 mm, so 10 pixels a mm, and turned about z.
const Geometry kScan{.size = {60, 80, 10},
                     .spacing = {1, 0.5, 3},
                     .origin = {-20, 7, 100},
                     .direction = {Vec3{0.8, 0.6, 0}, Vec3{-0.6, 0.8, 0}, Vec3{0, 0, 1}}};
// Where voxel 50,10,8, which is left, anterior and superior, belongs in each view.
constexpr std::array<std::array<Index, 2>, 3> kPlaces{{{505, 52}, {505, 45}, {52, 45}}};

Image one_voxel() {
  return make_image<std::uint8_t>(kScan,
                                  [](Index x, Index y, Index z) { return x == 50 && y == 10 && z == 8; });
}

int grey_at(const Image& view, Index x, Index y) {
  return view.data<std::uint8_t>()[y * view.geometry().size.x + x];
}

std::vector<Image> views_of(const Image& image, const Graph& graph = {}) {
  return projection_views(Context(), project(Context(), image), graph);
}

Image overview_of(const Graph& graph, const std::vector<Image>& views = {}) {
  return draw_overview(Context(), views, graph);
}

void add_tube(Graph& graph, const Vec3& from, const Vec3& to, double radius,
              std::optional<Index> label = {}) {
  const Index first = std::ssize(graph.nodes);
  graph.nodes.insert(graph.nodes.end(), {{NodeKind::end, from}, {NodeKind::end, to}});
  graph.branches.push_back(
      {.nodes = {first, first + 1}, .points = {from, to}, .radii = {radius, radius}, .label = label});
}

/// The pixels of a picture that pass a test.
struct Spot {
  Index count = 0;
  Vec3 least{1e9, 1e9, 0};
  Vec3 most;

  Vec3 middle() const { return (least + most) / 2.0; }
};

template <class Test>
Spot spot_where(const Image& picture, const Test& test) {
  Spot spot;
  for (Index y = 0; y < picture.geometry().size.y; ++y) {
    for (Index x = 0; x < picture.geometry().size.x; ++x) {
      if (!test(colour_at(picture, x, y), x, y)) continue;
      const Vec3 place = Index3{x, y, 0}.as<double>();
      ++spot.count;
      spot.least = {std::min(spot.least.x, place.x), std::min(spot.least.y, place.y), 0};
      spot.most = {std::max(spot.most.x, place.x), std::max(spot.most.y, place.y), 0};
    }
  }
  return spot;
}

Spot spot_of(const Image& picture, const Colour& wanted, Index left = 0, Index right = 1 << 20) {
  return spot_where(picture, [&](const Colour& colour, Index x, Index) {
    return colour == wanted && x >= left && x < right;
  });
}

constexpr Colour kEndMark{40, 130, 255};
constexpr Colour kForkMark{255, 40, 40};

bool is_lettering(const Colour& colour) {
  return colour[0] > 150 && colour[1] > 130 && colour[2] > 60 && colour[2] < 115;
}

TUBULA_BACKEND_SUITE(Project, every_backend());

TEST_P(Project, EqualsPlainMaxima) {
  for (const Index3& size : {Index3{131, 37, 35}, Index3{64, 16, 16}, Index3{3, 5, 1}, Index3{1, 1, 40}}) {
    expect_plain_maxima<float>(context(), size, -120);
    expect_plain_maxima<std::uint8_t>(context(), size, 0);
    expect_plain_maxima<std::int16_t>(context(), size, -1000);
  }
}

TEST(Views, HaveTrueProportionsInRadiologicalOrientation) {
  const std::vector<Image> views = views_of(one_voxel());
  ASSERT_EQ(views.size(), 3);
  const std::array<Index3, 3> sizes{{{600, 400, 1}, {600, 300, 1}, {400, 300, 1}}};
  for (int i = 0; i < 3; ++i) {
    const auto [x, y] = kPlaces[i];
    ASSERT_EQ(views[i].geometry().size, sizes[i]);
    EXPECT_GT(grey_at(views[i], x, y), 180);
    EXPECT_EQ(grey_at(views[i], x + 12, y) + grey_at(views[i], x, y + 32), 0);
    const Vec3 placed = views[i].geometry().world_to_index(kScan.index_to_world({50, 10, 8}));
    EXPECT_NEAR(placed.x, static_cast<double>(x), 0.51);
    EXPECT_NEAR(placed.y, static_cast<double>(y), 0.51);
  }
}

TEST(Views, KeepVesselsBrightBesideMetal) {
  const Image scan = make_image<float>({.size = {60, 60, 1}}, [](Index, Index y, Index) {
    return y < 5 ? 3000 : y > 50 ? 300 : 0;
  });
  const Graph graph{.dimension = 2, .branches = {{{}, {Vec3{5, 55, 0}, Vec3{55, 55, 0}}, {4, 4}}}};
  EXPECT_LT(grey_at(views_of(scan)[0], 300, 530), 30);
  EXPECT_GT(grey_at(views_of(scan, graph)[0], 300, 530), 120);
}

TEST(Views, ReduceAPictureWithoutLosingThinLinesOrTheDetailOfSmallVessels) {
  const Image stripes =
      make_image<float>({.size = {2400, 40, 1}}, [](Index x, Index, Index) { return x % 400 == 200; });
  Graph graph{.dimension = 2};
  const Image view = views_of(stripes, graph).at(0);
  ASSERT_EQ(view.geometry().size, (Index3{600, 10, 1}));
  EXPECT_GT(grey_at(view, 50, 5), 25);
  EXPECT_EQ(grey_at(view, 55, 5), 0);
  add_tube(graph, {200, 5, 0}, {200, 35, 0}, 1);
  EXPECT_EQ(views_of(stripes, graph)[0].geometry().size.x, 1400);
}

TEST(Overview, IsCroppedToTheVesselsAndDrawsThemOnTheirVoxels) {
  // 10 mm of the scan's 60, ending in the bright voxel.
  Graph graph;
  add_tube(graph, kScan.index_to_world({50, 10, 8}), kScan.index_to_world({40, 10, 8}), 0.1);
  graph.nodes[0].kind = NodeKind::junction;
  const std::vector<Image> views = views_of(one_voxel(), graph);
  const Image picture = overview_of(graph, views);
  for (const Index left : {0, 608}) {
    const Vec3 fork = spot_of(picture, kForkMark, left, left + 600).middle();
    const Vec3 end = spot_of(picture, kEndMark, left, left + 600).middle();
    EXPECT_NEAR(fork.x - end.x, 510, 25);
    EXPECT_NEAR((fork.x + end.x) / 2, static_cast<double>(left) + 300, 6);
    EXPECT_NEAR(fork.y, end.y, 1);
    const Spot voxel = spot_where(picture, [&](const Colour& colour, Index x, Index) {
      return x >= left && x < left + 600 && colour[0] > 100 && colour[0] == colour[2];
    });
    EXPECT_NEAR(voxel.middle().x, fork.x, 1.5);
    EXPECT_NEAR(voxel.middle().y, fork.y, 1.5);
  }
}

TEST(Overview, HasAScaleBarAndNamesSidesOnlyInAPatient) {
  const auto lettering = [](Units units, int dimension) {
    Graph graph{.dimension = dimension, .units = units};
    add_tube(graph, {0, 0, 0}, {100, 60, 0}, 1);
    const Image picture = overview_of(graph);
    const Index height = picture.geometry().size.y;
    const Index width = overview_panels(blank_views(graph), graph)[0].size.x;
    const Spot ends = spot_of(picture, kEndMark, 0, width);
    const double pixels_per_unit = (ends.most.x - ends.least.x - 4) / 100;
    const Spot bar = spot_where(picture, [&](const Colour& colour, Index x, Index y) {
      return is_lettering(colour) && x > width / 2 + 20 && x < width && y > height - 16;
    });
    EXPECT_NEAR((bar.most.x - bar.least.x) / pixels_per_unit, 20, 0.5);
    return spot_where(picture,
                      [&](const Colour& colour, Index x, Index y) {
                        return is_lettering(colour) && x < 20 && std::abs(y - height / 2) < 10;
                      })
        .count;
  };
  EXPECT_GT(lettering(Units::mm, 3), 15);
  EXPECT_EQ(lettering(Units::pixels, 3), 0);
  EXPECT_EQ(lettering(Units::mm, 2), 0);
}

TEST(Overview, ColoursByLabelWithNearerLinesInFrontAndBrighter) {
  // From the feet, label 1 is the nearer.
  Graph graph;
  add_tube(graph, {-50, 0, 0}, {50, 0, 0}, 2, 1);
  add_tube(graph, {0, -50, 60}, {0, 50, 60}, 2, 2);
  const LabelGroups labels = group_by_label(graph);
  const Image picture = overview_of(graph);
  const Index side = overview_panels(blank_views(graph), graph)[0].size.x;
  EXPECT_EQ(colour_at(picture, side / 2, side / 2), labels.groups[0].colour);
  const Colour behind = colour_at(picture, side / 2, side / 3);
  EXPECT_GT(behind[2], 3 * behind[0]);
  EXPECT_LT(behind[2], 170);
  EXPECT_EQ(spot_of(picture, kEndMark).count, 0);
  // The key lies under the panels.
  for (const LabelGroup& group : labels.groups)
    EXPECT_GT(spot_of(picture, group.colour, 0, 200).most.y, side);
}

TEST(Overview, KeepsATrunkApartFromThousandsOfTwigs) {
  Graph graph;
  std::mt19937 random(1);
  const auto somewhere = [&](double reach) {
    Vec3 place;
    for (int axis = 0; axis < 3; ++axis)
      place[axis] = reach * (static_cast<double>(random() % 2001) / 1000 - 1);
    return place;
  };
  for (int twig = 0; twig < 5000; ++twig) {
    const Vec3 from = somewhere(100);
    add_tube(graph, from, from + somewhere(12), 0.6);
  }
  add_tube(graph, {0, 0, -100}, {0, 0, 100}, 10);
  const Image picture = overview_of(graph);
  const Index side = picture.geometry().size.y;
  const auto mean_red = [&](Index left, Index width) {
    double sum = 0;
    for (Index y = side / 4; y < 3 * side / 4; ++y) {
      for (Index x = left; x < left + width; ++x) sum += colour_at(picture, x, y)[0];
    }
    return 2 * sum / static_cast<double>(side * width);
  };
  const Index middle = picture.geometry().size.x / 2;
  EXPECT_LT(mean_red(middle + 30, 200), 50);
  double brightest = 0;
  for (Index x = middle - 12; x < middle + 12; ++x) brightest = std::max(brightest, mean_red(x, 4));
  EXPECT_GT(brightest, 190);
  EXPECT_EQ(spot_of(picture, kEndMark).count, 0);
}

TEST(Overview, CopesWithAGraphThatLeavesTheImageOrIsEmpty) {
  Graph graph;
  add_tube(graph, kScan.index_to_world({-1e4, 10, 1e3}), kScan.index_to_world({1e4, 10, 1e3}), 1);
  add_tube(graph, {1e30, std::nan(""), 0}, {INFINITY, 0, 0}, 1);
  const Image picture = overview_of(graph, views_of(Image(kScan, PixelType::float32), graph));
  const Spot line = spot_where(
      picture, [](const Colour& colour, Index, Index) { return colour[0] > 150 && colour[2] < 45; });
  EXPECT_EQ(line.least.x, 0);
  EXPECT_EQ(line.most.x, 599);
  EXPECT_LT(line.most.y - line.least.y, 5);
  EXPECT_EQ(overview_of({}).geometry().size, (Index3{3 * 600 + 2 * 8, 600, 1}));
}

TEST(LabelGroups, KeepTheirColoursAcrossResultsAndDoNotShareThem) {
  const auto groups_of = [](const std::vector<Branch>& branches) {
    return group_by_label({.branches = branches});
  };
  const LabelGroups labels =
      groups_of({{.label = 27}, {.name = "stump"}, {}, {.label = 7, .name = "b"}, {.label = 27}});
  EXPECT_EQ(labels.of_branch, (std::vector{1, 2, -1, 0, 1}));
  EXPECT_EQ(labels.groups[0].colour, groups_of({{.label = 7}}).groups[0].colour);

  std::vector<Branch> many;
  for (Index label = -10; label < 10; ++label) many.push_back({.label = 10 * label});
  std::set<Colour> colours;
  for (const LabelGroup& group : groups_of(many).groups) colours.insert(group.colour);
  EXPECT_EQ(colours.size(), 20);

  const Colour vein = groups_of({{.label = 1, .name = "vein"}}).groups[0].colour;
  EXPECT_GT(vein[2], 3 * vein[0]);
}

}  // namespace tubula::test::overview_test
