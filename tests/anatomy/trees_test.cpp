#include <gmock/gmock.h>

#include <random>

#include "support/backends.hpp"
#include "support/tubes.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/pipeline/analyze.hpp"

namespace tubula::test::trees_test {

constexpr Geometry kBox{.size = {130, 130, 130}};

void grow(std::mt19937& random, const Vec3& from, const Vec3& heading, double radius, Tubes& tubes) {
  const auto between = [&](double low, double high) {
    return low + (high - low) * static_cast<double>(random()) / 0x1p32;
  };
  const Vec3 to = from + heading * (radius * between(5, 8));
  if (distance(to, {65, 65, 65}) > 60) return;
  tubes.push_back({from, to, radius});
  if (radius < 1.7) return;
  const Vec3 aside = normalized(cross(heading, Vec3{between(-1, 1), between(-1, 1), between(-1, 1)}));
  grow(random, to, normalized(heading + aside * between(0.2, 0.6)), radius * between(0.78, 0.9), tubes);
  grow(random, to, normalized(heading - aside * between(0.6, 1.5)), radius * between(0.6, 0.75), tubes);
}

TUBULA_BACKEND_SUITE(Trees, both_devices());

TEST_P(Trees, ThatGrowThroughEachOtherAreToldApart) {
  const std::vector<Vec3> roots{{8, 60, 62}, {122, 70, 68}};
  double right = 0;
  double whole = 0;
  for (const unsigned seed : {1, 2, 3, 4}) {
    std::mt19937 random(seed);
    std::array<Tubes, 2> trees;
    grow(random, roots[0], {1, 0, 0}, 4.2, trees[0]);
    grow(random, roots[1], {-1, 0, 0}, 4.2, trees[1]);
    Tubes both = trees[0];
    both.insert(both.end(), trees[1].begin(), trees[1].end());
    const Image mask = tube_mask(kBox, both);
    ASSERT_EQ(analyze_mask(context(), mask).measures.components, 1) << "the trees must touch";
    const Graph graph = analyze_mask(context(), mask, roots, {.root_names = {"first", "second"}}).graph;
    for (const Branch& branch : graph.branches) {
      EXPECT_EQ(branch.name, !branch.label ? "" : branch.label == 1 ? "first" : "second");
      for (const Vec3& point : branch.points) {
        const bool is_first = distance_to_axes(point, trees[0]) < distance_to_axes(point, trees[1]);
        right += branch.label == (is_first ? 1 : 2) ? 1 : 0;
        ++whole;
      }
    }
  }
  EXPECT_GT(right / whole, 0.95);
}

TEST_P(Trees, ARootWithoutAVesselOfItsOwnIsReported) {
  const Image mask = tube_mask({.size = {60, 20, 20}}, {{{5, 10, 10}, {55, 10, 10}, 3}});
  const Analysis analysis =
      analyze_mask(context(), mask, {{5, 10, 10}, {6, 10, 10}}, {.root_names = {"a", "b"}});
  EXPECT_EQ(analysis.graph.branches.at(0).name, "a");
  EXPECT_THAT(analysis.warnings, testing::ElementsAre(testing::HasSubstr("no branch is named b")));
}

}  // namespace tubula::test::trees_test
