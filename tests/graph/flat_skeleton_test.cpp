#include "tubula/graph/link/link.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

#include "support/images.hpp"
#include "support/masks.hpp"
#include "support/tubes.hpp"
#include "tubula/centerline/thin.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/graph/prune/prune.hpp"

namespace tubula::test::flat_skeleton_test {

const Geometry kGrid{.size = {90, 70, 1}};

template <class Link>
Network linked(const Image& mask, const Link& link) {
  const Context context;
  const std::vector<Index> pixels = list_set_voxels(context, thin(context, mask)).to_vector(context);
  return link(kGrid, pixels, std::vector<float>(pixels.size(), 2));
}

std::vector<int> sorted_degrees(const Network& network) {
  std::vector<int> degrees = to_graph(Context(), network, [](float radius) { return radius; }).degrees();
  std::ranges::sort(degrees);
  return degrees;
}

TEST(FlatSkeleton, HasTheTopologyOfTheGeneralLinker) {
  std::vector<Image> masks{tube_mask(kGrid, ring({40, 35, 0}, 20, 2, 0))};
  for (const unsigned seed : {1, 2, 3, 4}) {
    const Image blocks = random_mask({.size = {30, 24, 1}}, 0.45, seed);
    masks.push_back(make_image<std::uint8_t>(kGrid, [&](Index x, Index y, Index) {
      return x > 2 && y > 2 && x < 87 && y < 66 ? blocks.data<std::uint8_t>()[y / 3 * 30 + x / 3] : 0;
    }));
  }
  for (const Image& mask : masks) {
    const Network general = linked(mask, std::bind_front(link_skeleton, Context()));
    EXPECT_EQ(sorted_degrees(linked(mask, link_flat_skeleton)), sorted_degrees(general));
  }
}

TEST(Twigs, GoFromTheSideButAForkedTipKeepsItsLongest) {
  const Tubes tubes{{{5, 30, 0}, {70, 30, 0}, 1},
                    {{20, 30, 0}, {20, 37, 0}, 1},
                    {{40, 30, 0}, {40, 55, 0}, 1},
                    {{70, 30, 0}, {76, 36, 0}, 1},
                    {{70, 30, 0}, {73, 26, 0}, 1}};
  Network network = linked(tube_mask(kGrid, tubes), link_flat_skeleton);
  ASSERT_EQ(network.paths.size(), 7);
  EXPECT_TRUE(drop_twigs(network, 9));
  EXPECT_EQ(sorted_degrees(network), (std::vector{1, 1, 1, 3}));
  const Graph graph = to_graph(Context(), network, [](float radius) { return radius; });
  EXPECT_GE(std::ranges::max(graph.nodes, {}, [](const Node& node) { return node.position.x; }).position.x,
            75);
}

}  // namespace tubula::test::flat_skeleton_test
