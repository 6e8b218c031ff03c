#include "tubula/filters/regions/pieces.hpp"

#include <map>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "support/masks.hpp"

namespace tubula::test::territories_test {

TUBULA_BACKEND_SUITE(Territories, both_devices());

TEST_P(Territories, OfOneOwnerAreItsPieces) {
  const Image mask = random_mask({.size = {31, 17, 12}}, 0.1, 2);
  const std::vector<std::uint32_t> labels = flood_labels(mask, Connectivity::full);
  std::vector<OwnedVoxel> starts;
  std::map<std::uint32_t, bool> started;
  for (Index offset = 0; offset < std::ssize(labels); offset += 37) {
    starts.push_back({offset, 4});
    started[labels[offset]] = labels[offset] != 0;
  }
  const auto kept =
      values_of<std::uint8_t>(context(), separate_territories(context(), to_device(context(), mask), starts));
  for (std::size_t i = 0; i < labels.size(); ++i) ASSERT_EQ(kept[i], started[labels[i]] ? 1 : 0) << i;
}

TEST_P(Territories, OfTwoOwnersPartHalfWay) {
  const Image bar = make_image<std::uint8_t>({.size = {21, 5, 5}}, [](Index, Index, Index) { return 1; });
  const std::vector<OwnedVoxel> starts{{(2 * 5 + 2) * 21 + 2, 0}, {(2 * 5 + 2) * 21 + 18, 1}};
  const Image kept = to_host(context(), separate_territories(context(), to_device(context(), bar), starts));
  const std::vector<std::uint32_t> labels = flood_labels(kept, Connectivity::full);
  for (std::size_t i = 0; i < labels.size(); ++i)
    ASSERT_EQ(labels[i], i % 21 < 10 ? 1U : i % 21 > 10 ? 2U : 0U) << i;
}

}  // namespace tubula::test::territories_test
