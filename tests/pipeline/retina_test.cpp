#include "tubula/pipeline/analyze.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "support/backends.hpp"
#include "support/fundus.hpp"
#include "support/images.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/graph/link/link.hpp"
#include "tubula/render/draw/canvas.hpp"
#include "tubula/render/overview/overview.hpp"

namespace tubula::test::retina_test {

TUBULA_BACKEND_SUITE(Retina, both_devices());

constexpr Vec3 kFork{200, 120, 0};
constexpr Vec3 kCrossing{210, 280, 0};

/// A Y above an X.
Fundus scene(double scale = 1) {
  Fundus fundus{.width = std::lround(420 * scale),
                .height = std::lround(400 * scale),
                .centre = Vec3{208, 201, 0} * scale,
                .radius = 190 * scale,
                .surround = 12,
                .vessels = {{{80, 130, 0}, kFork, 2.5},
                            {kFork, {290, 65, 0}, 2},
                            {kFork, {320, 175, 0}, 1.5},
                            {{90, 260, 0}, {330, 300, 0}, 2.5},
                            {{140, 330, 0}, {294, 220, 0}, 1.75}},
                .marked = true};
  for (Tube& tube : fundus.vessels) tube = {tube.from * scale, tube.to * scale, tube.radius * scale};
  return fundus;
}

const Image& photograph() {
  static const Image image = scene().draw();
  return image;
}

double dice(const Image& a, const Image& b) {
  double both = 0;
  double sum = 0;
  for (Index i = 0; i < a.geometry().voxel_count(); ++i) {
    both += a.data<std::uint8_t>()[i] & b.data<std::uint8_t>()[i];
    sum += a.data<std::uint8_t>()[i] + b.data<std::uint8_t>()[i];
  }
  return 2 * both / sum;
}

/// `unit` is the length in the graph of one pixel of `scene(1)`.
void expect_scene(const Graph& graph, double unit) {
  ASSERT_EQ(graph.branches.size(), 7);
  const std::vector<bool> crossings = find_crossings(graph);
  EXPECT_EQ(std::count(crossings.begin(), crossings.end(), true), 1);
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    if (graph.nodes[i].kind != NodeKind::junction) continue;
    EXPECT_LT(distance(graph.nodes[i].position / unit, crossings[i] ? kCrossing : kFork), 1);
  }
  const Tubes vessels = scene().vessels;
  for (const Branch& branch : graph.branches) {
    const Vec3 middle = branch.points[branch.points.size() / 2] / unit;
    const Tube tube =
        std::ranges::min(vessels, {}, [&](const Tube& one) { return distance_to_axes(middle, {one}); });
    EXPECT_LT(distance_to_axes(middle, {tube}), 0.3);
    EXPECT_NEAR(branch.mean_diameter() / unit, 2 * tube.radius, 0.1 * tube.radius);
    EXPECT_NEAR(branch.tortuosity().value_or(0), 1, 0.005);
  }
  double length = 0;
  for (const Tube& tube : vessels) length += distance(tube.from, tube.to);
  EXPECT_NEAR(graph.total_length() / unit, length, 0.01 * length);
}

TEST_P(Retina, MeasuresADrawnPhotographWithoutSettings) {
  const Analysis analysis = analyze(context(), photograph());
  EXPECT_EQ(analysis.settings->preset, Preset::retina);
  expect_scene(analysis.graph, 1);
  EXPECT_GT(dice(analysis.mask, tube_mask(photograph().geometry(), scene().vessels)), 0.8);
  EXPECT_NEAR(analysis.examined / (std::numbers::pi * 190 * 190), 1, 0.015);
  EXPECT_GT(dice(analysis.mask, analyze(Context({.threads = 1}), photograph()).mask), 0.998);
}

TEST_P(Retina, OneSetOfDefaultsServesEveryResolution) {
  for (const double scale : {1.42, 2.7}) expect_scene(analyze(context(), scene(scale).draw()).graph, scale);
}

TEST_P(Retina, MeasuresInMillimetresGivenASpacing) {
  const Geometry geometry{.size = photograph().geometry().size, .spacing = {0.02, 0.02, 1}};
  const Analysis analysis = analyze(context(), to_device(context(), photograph().with_geometry(geometry)));
  expect_scene(analysis.graph, 0.02);
  EXPECT_NEAR(analysis.examined, std::numbers::pi * 3.8 * 3.8, 1.5);
}

template <class T>
Image stored_as(std::initializer_list<int> channels, double gain) {
  Image image(photograph().geometry(), pixel_type_of<T>(), static_cast<int>(channels.size()));
  T* value = image.data<T>();
  for (Index i = 0; i < image.geometry().voxel_count(); ++i) {
    for (const int channel : channels)
      *value++ =
          static_cast<T>(gain * (channel < 3 ? photograph().data<std::uint8_t>()[3 * i + channel] : 255));
  }
  return image;
}

TEST_P(Retina, TakesAlphaDeepPixelsAndGrey) {
  const Image expected = analyze(context(), photograph()).mask;
  for (const Image& image :
       {stored_as<std::uint8_t>({0, 1, 2, 3}, 1), stored_as<std::uint16_t>({0, 1, 2}, 257),
        stored_as<std::int16_t>({0, 1, 2}, 16), stored_as<float>({0, 1, 2}, 1.0 / 255)})
    EXPECT_GT(dice(analyze(context(), image).mask, expected), 0.998) << name(image.type());
  expect_scene(analyze(context(), stored_as<std::uint8_t>({1}, 1), {.preset = Preset::retina}).graph, 1);
}

TEST_P(Retina, FindsNothingInNoiseNorAlongTheRim) {
  for (const double scale : {1.0, 1.42}) {
    Fundus fundus = scene(scale);
    fundus.vessels.clear();
    const Analysis analysis = analyze(context(), fundus.draw());
    EXPECT_EQ(analysis.graph.branches.size(), 0) << scale;
    EXPECT_EQ(analysis.graph.retina->flaw, "few vessels show in it");
  }
  const Image black({.size = {170, 165, 1}}, PixelType::uint8);
  EXPECT_TRUE(analyze(context(), black, {.preset = Preset::retina}).graph.branches.empty());
}

TEST_P(Retina, SeedsAndMasksSelectVessels) {
  const Analysis whole = analyze(context(), photograph());
  const Geometry& geometry = photograph().geometry();
  const Image lower_part = make_image<std::uint8_t>(geometry, [&](Index x, Index y, Index) {
    return y > 200 ? whole.mask.data<std::uint8_t>()[y * 420 + x] : 0;
  });
  const Image within = make_image<float>(geometry, [](Index, Index y, Index) { return y > 200 ? 7 : 0; });
  const Analysis confined = analyze(context(), photograph(), {.within = within});
  const Analysis seeded = analyze(context(), photograph(), {.seeds = {kCrossing}});
  for (const Analysis* analysis : {&confined, &seeded}) {
    EXPECT_EQ(analysis->graph.branches.size(), 4);
    EXPECT_EQ(dice(analysis->mask, lower_part), 1);
  }
  EXPECT_NEAR(confined.examined / whole.examined, 0.5, 0.01);
  EXPECT_EQ(seeded.examined, whole.examined);
}

TEST(RetinaOverview, MarksForksCrossingsAndEndsWhereThereAreNoLabels) {
  Analysis analysis = analyze(Context(), photograph());
  for (Branch& branch : analysis.graph.branches) branch = {branch.nodes, branch.points, branch.radii};
  analysis.overview = draw_overview(Context(), analysis.views, analysis.graph);
  const Geometry panel = overview_panels(analysis.views, analysis.graph).at(0);
  const auto colour_at = [&](const Vec3& place) {
    const Index width = analysis.overview.geometry().size.x;
    const Vec3 index = panel.world_to_index(place) + Vec3{0.5, 0.5, 0};
    const std::uint8_t* pixel =
        analysis.overview.data<std::uint8_t>() + 3 * (index.as<Index>().y * width + index.as<Index>().x);
    return Colour{pixel[0], pixel[1], pixel[2]};
  };
  const std::vector<int> degrees = analysis.graph.degrees();
  for (std::size_t i = 0; i < degrees.size(); ++i) {
    const Colour colour = colour_at(analysis.graph.nodes[i].position);
    EXPECT_GT(colour[degrees[i] == 3 ? 0 : degrees[i] == 4 ? 1 : 2], 220);
    EXPECT_LT(colour[degrees[i] == 3 ? 2 : 0], 60);
  }
  EXPECT_NEAR(colour_at({208, 201, 0})[0], 210 * 0.75, 5);
  EXPECT_NEAR(colour_at({208, 201, 0})[2], 45 * 0.75, 5);
}

}  // namespace tubula::test::retina_test
