#include "tubula/compute/memory/block_reuse.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "tubula/compute/memory.hpp"

namespace tubula::block_reuse_test {

constexpr Index kMiB = Index{1} << 20;

TEST(BlockReuse, PartsOfAReleasedBlockServeSmallerOnesAndJoinAgain) {
  const BlockReuse reuse;
  const char* whole = static_cast<char*>(allocate_reusable(8 * kMiB).memory.get());
  {
    const HostBlock first = allocate_reusable(3 * kMiB);
    const HostBlock second = allocate_reusable(2 * kMiB);
    EXPECT_EQ(first.memory.get(), whole);
    EXPECT_EQ(second.memory.get(), whole + 4 * kMiB);
  }
  const HostBlock again = allocate_reusable(8 * kMiB);
  EXPECT_EQ(again.memory.get(), whole);
  EXPECT_FALSE(again.is_zeroed);
}

TEST(BlockReuse, ALongListTakesAReleasedBlockAndGivesItBack) {
  const BlockReuse reuse;
  const void* block = allocate_reusable(8 * kMiB).memory.get();
  EXPECT_EQ(UnsetVector<float>(kMiB + 1).data(), block);
  EXPECT_EQ(allocate_reusable(8 * kMiB).memory.get(), block);
}

TEST(BlockReuse, NothingWaitsAfterItsEndOrAfterALargerBlock) {
  {
    const BlockReuse reuse;
    allocate_reusable(4 * kMiB);
    const HostBlock larger = allocate_reusable(6 * kMiB);
    EXPECT_TRUE(allocate_reusable(4 * kMiB).is_zeroed);
  }
  EXPECT_TRUE(allocate_reusable(4 * kMiB).is_zeroed);
}

TEST(BlockReuse, ZerosAreZerosAndOutliveIt) {
  const Context context;
  Buffer<char> zeros;
  {
    const BlockReuse reuse;
    std::fill_n(Buffer<char>(context, 6 * kMiB).data(), 6 * kMiB, 1);
    zeros = Buffer<char>(context, 3 * kMiB + 1, Fill::zeros);
  }
  EXPECT_EQ(std::count(zeros.data(), zeros.data() + zeros.size(), 0), zeros.size());
}

}  // namespace tubula::block_reuse_test
