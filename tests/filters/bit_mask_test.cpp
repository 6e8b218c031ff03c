#include "tubula/filters/binary/bit_mask.hpp"

#include <bit>
#include <random>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "support/masks.hpp"
#include "tubula/filters/values/convert.hpp"

namespace tubula::test::bit_mask_test {

TUBULA_BACKEND_SUITE(BitMasks, both_devices());

TEST(CountBits, EqualsTheStandardLibrarys) {
  std::mt19937_64 random(1);
  for (int shift = 0; shift < kWordBits; ++shift) {
    for (const Word word : {Word{0}, ~Word{0} << shift, Word{random()} >> shift})
      EXPECT_EQ(count_bits(word), std::popcount(word));
  }
}

TEST_P(BitMasks, BringAMaskToTheHostUnchanged) {
  for (const Index3& size : {Index3{1, 1, 1}, Index3{64, 5, 3}, Index3{1100, 7, 1}, Index3{5, 800, 700}}) {
    for (const double chance : {0.0, 0.02, 1.0}) {
      const Image mask = to_mask(context(), random_mask({.size = size, .spacing = {1, 2, 3}}, chance, 1));
      const Image host = mask_to_host(context(), mask);
      ASSERT_EQ(host.device(), Device::cpu);
      EXPECT_EQ(host.geometry().spacing, mask.geometry().spacing);
      EXPECT_EQ(values_of<std::uint8_t>(context(), host), values_of<std::uint8_t>(context(), mask));
    }
  }
}

}  // namespace tubula::test::bit_mask_test
