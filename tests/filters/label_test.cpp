#include "tubula/filters/label.hpp"

#include <algorithm>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "support/masks.hpp"
#include "tubula/compute/grid.hpp"
#include "tubula/core/error.hpp"
#include "tubula/filters/regions/pieces.hpp"

namespace tubula::test::label_test {

std::vector<Image> random_masks() {
  std::vector<Image> masks;
  for (const Index3& size : {Index3{1, 1, 1}, Index3{64, 9, 7}, Index3{131, 6, 5}, Index3{128, 33, 1},
                             Index3{1, 12, 9}, Index3{63, 1, 8}, Index3{2200, 4, 1}}) {
    for (const double chance : {0.0, 0.1, 0.3, 0.6, 0.8, 0.99, 1.0})
      masks.push_back(random_mask({.size = size}, chance, masks.size()));
  }
  // Large enough for several threads.
  masks.push_back(random_mask({.size = {9, 190, 100}}, 0.33, 1));
  masks.push_back(random_mask({.size = {9, 190, 100}}, 0.67, 2));
  return masks;
}

/// A square spiral wall, one voxel thick, with a corridor as wide.
Image spiral(Index width) {
  Image mask({.size = {width, width, 1}}, PixelType::uint8);
  const Grid<std::uint8_t> grid = write_grid<std::uint8_t>(mask);
  Index3 voxel;
  Index3 step{1, 0, 0};
  for (Index side = 0, length = width - 1; length > 0; ++side) {
    for (Index k = 0; k < length; ++k, voxel += step) grid(voxel.x, voxel.y, 0) = 1;
    step = {-step.y, step.x, 0};
    if (side > 0 && side % 2 == 0) length -= 2;
  }
  return mask;
}

Index expect_flood_labels(const Context& context, const Image& mask, Connectivity connectivity) {
  const Components components = label_components(context, mask, connectivity);
  const std::vector<std::uint32_t> expected = flood_labels(mask, connectivity);
  EXPECT_EQ(components.labels.device(), context.device());
  EXPECT_EQ(values_of<std::uint32_t>(context, components.labels), expected);
  EXPECT_EQ(components.count, std::ranges::max(expected));
  return components.count;
}

TUBULA_BACKEND_SUITE(Label, every_backend());

TEST_P(Label, MatchesAFloodFillOnRandomMasks) {
  for (const Image& mask : random_masks()) {
    expect_flood_labels(context(), mask, Connectivity::faces);
    expect_flood_labels(context(), mask, Connectivity::full);
  }
}

TEST_P(Label, FollowsASpiral) {
  EXPECT_EQ(expect_flood_labels(context(), spiral(201), Connectivity::faces), 1);
}

TEST_P(Label, SplitsACheckerboardByFacesOnly) {
  const Image board = make_image<std::uint8_t>({.size = {130, 8, 6}},
                                               [](Index x, Index y, Index z) { return (x + y + z) % 2; });
  EXPECT_EQ(expect_flood_labels(context(), board, Connectivity::faces), 130 * 8 * 6 / 2);
  EXPECT_EQ(expect_flood_labels(context(), board, Connectivity::full), 1);
}

TEST_P(Label, TakesAnyPixelType) {
  const Image mask =
      make_image<std::int16_t>({.size = {5, 1, 1}}, [](Index x, Index, Index) { return x == 2 ? 0 : -256; });
  EXPECT_EQ(values_of<std::uint32_t>(context(), label_components(context(), mask, Connectivity::full).labels),
            (std::vector<std::uint32_t>{1, 1, 0, 2, 2}));
}

TEST_P(Label, RefusesAnImageWithoutVoxels) {
  EXPECT_THROW(label_components(context(), Image(), Connectivity::full), Error);
}

TEST_P(Label, FillsWhatAFloodFromOutsideDoesNotReach) {
  std::vector<Image> masks = random_masks();
  masks.push_back(spiral(201));
  for (const Image& mask : masks) {
    const Image background = framed_background(mask);
    const std::vector<std::uint32_t> pieces = flood_labels(background, Connectivity::faces);
    const Grid<const std::uint32_t> piece{pieces.data(), background.geometry().size};
    const Image expected = make_image<std::uint8_t>(mask.geometry(), [&](Index x, Index y, Index z) {
      return piece(x + 1, y + 1, z + mask.geometry().dimension() - 2) != 1;
    });
    EXPECT_EQ(values_of<std::uint8_t>(context(), fill_cavities(context(), mask)),
              values_of<std::uint8_t>(context(), expected));
  }
}

}  // namespace tubula::test::label_test
