#include "tubula/centerline/zhang_suen.hpp"

#include <array>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "support/masks.hpp"
#include "tubula/core/error.hpp"

namespace tubula::test::zhang_suen_test {

using Pixels = std::vector<std::uint8_t>;

bool paper_deletes(const Pixels& pixels, const Index3& size, Index x, Index y, bool second_pass) {
  const auto at = [&](Index dx, Index dy) {
    return x + dx >= 0 && x + dx < size.x && y + dy >= 0 && y + dy < size.y &&
           pixels[(y + dy) * size.x + x + dx] != 0;
  };
  const std::array ring{at(0, -1), at(1, -1), at(1, 0), at(1, 1), at(0, 1), at(-1, 1), at(-1, 0), at(-1, -1)};
  int set = 0;
  int changes = 0;
  for (int k = 0; k < 8; ++k) {
    set += ring.at(k) ? 1 : 0;
    changes += !ring.at(k) && ring.at((k + 1) % 8) ? 1 : 0;
  }
  if (set < 2 || set > 6 || changes != 1) return false;
  const auto [n, e, s, w] = std::array{ring[0], ring[2], ring[4], ring[6]};
  return second_pass ? !(n && e && w) && !(n && s && w) : !(n && e && s) && !(e && s && w);
}

Pixels paper_skeleton(const Image& mask) {
  const Index3 size = mask.geometry().size;
  Pixels pixels(size.x * size.y);
  for (Index at = 0; at < std::ssize(pixels); ++at) pixels[at] = mask.data<std::uint8_t>()[at] != 0 ? 1 : 0;
  for (Pixels before; before != pixels;) {
    before = pixels;
    for (const bool second_pass : {false, true}) {
      const Pixels frozen = pixels;
      for (Index at = 0; at < std::ssize(pixels); ++at) {
        if (frozen[at] != 0 && paper_deletes(frozen, size, at % size.x, at / size.x, second_pass))
          pixels[at] = 0;
      }
    }
  }
  return pixels;
}

Image solid(Index width, Index height) {
  return make_image<std::uint8_t>({.size = {width, height, 1}}, [](Index, Index, Index) { return 128; });
}

TUBULA_BACKEND_SUITE(ZhangSuen, every_backend());

TEST_P(ZhangSuen, FollowsThePaperOnAwkwardSizesAloneAndInABatch) {
  std::vector<Image> masks;
  for (const auto [width, height] : std::initializer_list<std::array<Index, 2>>{{1, 1},
                                                                                {1, 70},
                                                                                {70, 1},
                                                                                {2, 2},
                                                                                {31, 33},
                                                                                {63, 32},
                                                                                {64, 65},
                                                                                {65, 97},
                                                                                {128, 3},
                                                                                {961, 35},
                                                                                {2049, 9}}) {
    for (const double chance : {0.0, 0.5, 0.8, 0.98})
      masks.push_back(random_mask({.size = {width, height, 1}}, chance, masks.size()));
  }
  const std::vector<Image> batch = thin_zhang_suen(context(), masks);
  ASSERT_EQ(batch.size(), masks.size());
  for (std::size_t k = 0; k < masks.size(); ++k) {
    const Pixels expected = paper_skeleton(masks[k]);
    EXPECT_EQ(values_of<std::uint8_t>(context(), batch[k]), expected) << k;
    EXPECT_EQ(values_of<std::uint8_t>(context(), thin_zhang_suen(context(), masks[k])), expected) << k;
  }
  EXPECT_TRUE(thin_zhang_suen(context(), std::vector<Image>{}).empty());
}

TEST_P(ZhangSuen, FollowsThePaperThroughManyPasses) {
  // A thick disc and a diagonal that is eaten from its ends, across the seams of the GPU's tiles.
  const Image shapes = make_image<std::uint8_t>({.size = {1100, 150, 1}}, [](Index x, Index y, Index) {
    return (x - 950) * (x - 950) + (y - 70) * (y - 70) < 3000 || x - y == 40 || x - y == 41;
  });
  for (const Image& mask : {shapes, solid(101, 90)}) {
    EXPECT_EQ(values_of<std::uint8_t>(context(), thin_zhang_suen(context(), mask)), paper_skeleton(mask));
  }
}

TEST_P(ZhangSuen, FollowsThePaperOnAPictureThatThreadsAndBlocksShare) {
  const Image mask = random_mask({.size = {70, 9000, 1}}, 0.7, 1);
  EXPECT_EQ(values_of<std::uint8_t>(context(), thin_zhang_suen(context(), mask)), paper_skeleton(mask));
}

TEST_P(ZhangSuen, ErasesABlockOfFourAndRefusesAVolume) {
  EXPECT_EQ(values_of<std::uint8_t>(context(), thin_zhang_suen(context(), solid(2, 2))), Pixels(4));
  EXPECT_THROW(thin_zhang_suen(context(), random_mask({.size = {4, 4, 2}}, 0.5, 1)), Error);
}

}  // namespace tubula::test::zhang_suen_test
