#include "tubula/render/overview.hpp"

#include <algorithm>
#include <cmath>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "tubula/render/panel.hpp"

namespace tubula::test {
namespace {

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
// Where voxel 50,10,8, which is left, anterior and superior, belongs in each panel.
constexpr std::array<std::array<Index, 2>, 3> kPlaces{
    {{505, 52}, {608 + 505, 50 + 45}, {1216 + 52, 50 + 45}}};

Image one_voxel() {
  return make_image<std::uint8_t>(kScan,
                                  [](Index x, Index y, Index z) { return x == 50 && y == 10 && z == 8; });
}

}  // namespace

TUBULA_BACKEND_SUITE(Project, every_backend());

TEST_P(Project, EqualsPlainMaxima) {
  for (const Index3& size : {Index3{131, 37, 35}, Index3{64, 16, 16}, Index3{3, 5, 1}, Index3{1, 1, 40}}) {
    expect_plain_maxima<float>(context(), size, -120);
    expect_plain_maxima<std::uint8_t>(context(), size, 0);
    expect_plain_maxima<std::int16_t>(context(), size, -1000);
  }
}

TEST(Overview, ShowsTrueProportionsInRadiologicalOrientation) {
  const Image picture = render_overview(Context(), one_voxel(), {});
  ASSERT_EQ(picture.geometry().size, (Index3{600 + 8 + 600 + 8 + 400, 400, 1}));
  for (const auto& [x, y] : kPlaces) {
    EXPECT_GT(colour_at(picture, x, y)[0], 180);
    EXPECT_EQ(colour_at(picture, x + 12, y)[0] + colour_at(picture, x, y + 32)[0], 0);
  }
}

TEST(Overview, DrawsTheGraphOnItsVoxels) {
  const Vec3 junction = kScan.index_to_world({50, 10, 8});
  const Vec3 end = kScan.index_to_world({10, 10, 8});
  const Graph graph{.nodes = {{NodeKind::junction, junction}, {NodeKind::end, end}},
                    .branches = {{{0, 1}, {junction, end}, {1, 1}}}};
  const Image picture = render_overview(Context(), one_voxel(), graph);
  EXPECT_EQ(colour_at(picture, 505, 52), (Colour{255, 40, 40}));
  EXPECT_EQ(colour_at(picture, 105, 52), (Colour{40, 130, 255}));
  EXPECT_EQ(colour_at(picture, 608 + 105, 95), (Colour{40, 130, 255}));
  EXPECT_EQ(colour_at(picture, 1216 + 52, 95), (Colour{40, 130, 255}));
  EXPECT_EQ(colour_at(picture, 300, 52), (Colour{255, 214, 0}));
  EXPECT_EQ(colour_at(picture, 300, 54), Colour{});
  // In the coronal panel the line falls between two rows, which share it.
  EXPECT_NEAR(colour_at(picture, 900, 94)[0], 165, 2);
  EXPECT_NEAR(colour_at(picture, 900, 95)[0], 165, 2);
}

TEST(Overview, KeepsVesselsBrightBesideMetal) {
  const Image scan = make_image<float>({.size = {60, 60, 1}}, [](Index, Index y, Index) {
    return y < 5 ? 3000 : y > 50 ? 300 : 0;
  });
  const Graph graph{.dimension = 2, .branches = {{{}, {Vec3{5, 55, 0}, Vec3{55, 55, 0}}, {4, 4}}}};
  EXPECT_LT(colour_at(render_overview(Context(), scan, {}), 300, 530)[0], 30);
  EXPECT_GT(colour_at(render_overview(Context(), scan, graph), 300, 530)[0], 120);
}

TEST(Overview, ClipsAGraphThatLeavesTheImage) {
  const Vec3 before = kScan.index_to_world({-1e4, 10, 1e3});
  const Vec3 after = kScan.index_to_world({1e4, 10, 1e3});
  const Graph graph{.nodes = {{NodeKind::end, before}, {NodeKind::end, {1e30, std::nan(""), 0}}},
                    .branches = {{{0, 1}, {before, after}, {1, 1}}}};
  const Image picture = render_overview(Context(), Image(kScan, PixelType::float32), graph);
  const auto values = values_of<std::uint8_t>(Context(), picture);
  EXPECT_EQ(std::ranges::count(values, 255), 600);
}

TEST(Overview, ReducesAPictureToOnePanelWithoutLosingThinLines) {
  const Image stripes =
      make_image<float>({.size = {2400, 40, 1}}, [](Index x, Index, Index) { return x % 400 == 200; });
  const Image picture = render_overview(Context(), stripes, {.dimension = 2});
  ASSERT_EQ(picture.geometry().size, (Index3{600, 10, 1}));
  EXPECT_GT(colour_at(picture, 50, 5)[0], 25);
  EXPECT_EQ(colour_at(picture, 55, 5)[0], 0);
}

}  // namespace tubula::test
