#include "tubula/graph/prune/pruner.hpp"

#include <gmock/gmock.h>

#include <random>

#include "support/images.hpp"
#include "tubula/centerline/thin.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/filters/distance.hpp"
#include "tubula/filters/smooth/gaussian.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/filters/values/voxelwise.hpp"
#include "tubula/graph/link/link.hpp"

namespace tubula::test::pruner_test {

/// A line through the nodes 0 to 5, with a twig at each of the inner four.
Network comb() {
  Network network{.geometry = {.size = {99, 99, 1}}, .node_count = 10};
  const auto sample = [](int node) {
    return Sample{
        .position = {10 * static_cast<float>(node < 6 ? node : node - 5), node < 6 ? 0.0F : 10.0F, 0}};
  };
  const auto link = [&](int from, int to) {
    network.paths.push_back({{from, to}, {sample(from), sample(to)}});
  };
  for (int node = 1; node < 5; ++node) link(node, node + 5);
  for (int node = 0; node < 5; ++node) link(node, node + 1);
  return network;
}

TEST(Changes, AreEverythingAtFirstAndThenWhatARemovalTouched) {
  Network network = comb();
  Changes changes;
  EXPECT_EQ(changes.nodes(network).size(), 10);
  EXPECT_THAT(changes.nodes(network), testing::IsEmpty());

  std::vector<bool> first_twig(network.paths.size());
  first_twig[0] = true;
  network.remove(Context(), first_twig);
  const NodeEnds ends = network.ends_at_nodes();
  std::vector<Vec3f> places;
  for (const int node : changes.nodes(network))
    places.push_back(network.paths[ends[node][0].path].from(ends[node][0].side).position);
  EXPECT_THAT(places, testing::UnorderedElementsAre(Vec3f{0, 0, 0}, Vec3f{20, 0, 0}));
}

TEST(Pruner, LeavesNothingThatALookAtTheWholeWouldFind) {
  const Context context;
  std::mt19937 random(3);
  std::normal_distribution<double> normal;
  const Image noise =
      make_image<float>({.size = {70, 70, 70}}, [&](Index, Index, Index) { return normal(random); });
  const Image sponge = to_mask(context, between(context, gaussian(context, noise, {1.3, 1.3, 1.3}), 0.07F));
  const Buffer<Index> voxels = list_set_voxels(context, thin(context, sponge));
  Network network = link_skeleton(context, sponge.geometry(), voxels.to_vector(context),
                                  gather(context, distance_transform(context, sponge), voxels));
  const std::size_t linked = network.paths.size();

  for (Pruner pruner(context, network); pruner.open_pinholes() || pruner.simplify();) {
  }
  EXPECT_LT(network.paths.size(), linked * 3 / 4);
  EXPECT_GT(network.paths.size(), 500);
  EXPECT_FALSE(Pruner(context, network).simplify());
}

}  // namespace tubula::test::pruner_test
