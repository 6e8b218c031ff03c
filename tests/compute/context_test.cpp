#include <atomic>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "tubula/compute/memory.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/core/error.hpp"

namespace tubula::test::context_test {

TUBULA_BACKEND_SUITE(Memory, both_devices());

TEST_P(Memory, ALargeImageSurvivesTheRoundTrip) {
  const Image image = make_image<std::int32_t>(
      {.size = {301, 201, 101}}, [](Index x, Index y, Index z) { return x + 1000 * y + 1000000 * z; });
  EXPECT_TRUE(values_of<std::int32_t>(context(), to_device(context(), image)) ==
              values_of<std::int32_t>(context(), image));
}

TEST_P(Memory, TheBudgetBoundsWhatIsHeldAtOnce) {
  const Context bounded({.device = GetParam().device, .max_memory = 1000});
  for (int round = 0; round < 3; ++round) EXPECT_NE(allocate(bounded, 800), nullptr);
  const auto held = allocate(bounded, 600);
  try {
    allocate(bounded, 600);
    FAIL() << "the budget was passed";
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::resource);
  }
  EXPECT_EQ(bounded.peak_memory(), 800U);
}

TEST(Context, CudaNeverFallsBack) {
  if (cuda_available()) GTEST_SKIP() << "a GPU is present";
  EXPECT_THROW(Context({.device = Device::cuda}), Error);
}

TEST(ParallelFor, CutsAtMultiplesOfThePieceSize) {
  std::atomic<Index> covered = 0;
  parallel_for(Context(), 1003, 10, [&](Index begin, Index end) {
    EXPECT_EQ(begin % 10, 0);
    covered += end - begin;
  });
  EXPECT_EQ(covered, 1003);
}

}  // namespace tubula::test::context_test
