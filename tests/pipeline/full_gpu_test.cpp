#include "support/backends.hpp"
#include "support/tubes.hpp"
#include "tubula/compute/context_state.hpp"
#include "tubula/compute/memory.hpp"
#include "tubula/core/error.hpp"
#include "tubula/pipeline/analyze.hpp"

namespace tubula::test::full_gpu_test {

/// Takes the GPU's memory as another program would, all but about `left` bytes.
class Hog {
 public:
  explicit Hog(std::size_t left) {
    std::shared_ptr<void> spared = allocate(context_, left);
    for (std::size_t block = std::size_t{16} << 30; block >= std::size_t{1} << 20;) {
      try {
        blocks_.push_back(allocate(context_, block));
      } catch (const Error&) {
        block /= 4;
      }
    }
    spared.reset();
    context_.state()->gpu->trim();
  }

 private:
  Context context_{{.device = Device::cuda}};
  std::vector<std::shared_ptr<void>> blocks_;
};

TUBULA_BACKEND_SUITE(FullGpu, std::vector{both_devices().back()});

TEST_P(FullGpu, GivesTilesOrAResourceErrorAndTheNextCallWorks) {
  const Tubes fork{{{40, 40, 40}, {120, 110, 100}, 4},
                   {{120, 110, 100}, {200, 120, 180}, 2.5},
                   {{120, 110, 100}, {130, 200, 150}, 2}};
  const Image scan = tube_scan({.size = {256, 256, 256}}, fork, 15);
  const Graph expected = analyze(context(), scan).graph;
  ASSERT_EQ(expected.branches.size(), 3U);
  for (const std::size_t left : {std::size_t{1}, std::size_t{320} << 20}) {
    context().state()->gpu->trim();
    try {
      const Hog hog(left);
      EXPECT_LT(largest_gap(analyze(context(), scan).graph, expected), 0.05) << left;
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::resource) << error.what();
      EXPECT_EQ(left, 1U) << "there was room for tiles: " << error.what();
    }
    EXPECT_LT(largest_gap(analyze(context(), scan).graph, expected), 0.05) << left;
  }
}

}  // namespace tubula::test::full_gpu_test
