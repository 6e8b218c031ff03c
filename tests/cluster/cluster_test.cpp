#include "tubula/cluster/cluster.hpp"
#include "tubula/filters/values/convert.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <random>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "support/masks.hpp"
#include "support/tubes.hpp"
#include "tubula/core/error.hpp"
#include "tubula/filters/resample/box.hpp"

namespace tubula::test::cluster_test {

TUBULA_BACKEND_SUITE(Blocks, both_devices());

constexpr std::size_t kAmple = std::size_t{1} << 30;

/// Runs the tasks here, last first. Every seventh runs once more at the end of its round, as after a death.
class Cluster : public cluster::Workers, public cluster::Storage {
 public:
  Cluster(const Context& context, const Image& input)
      : context_(context), volumes_{{cluster::kInput, input}} {}

  cluster::Cutting cutting(const Index3& block, std::size_t memory = kAmple) const {
    return {volumes_.at(cluster::kInput).geometry(), memory, block};
  }
  const Image& output() const { return volumes_.at(cluster::kOutput); }
  std::size_t volume_count() const { return volumes_.size(); }

  void run(std::string_view, Index count, const Describe& describe, const Receive& receive) override {
    for (Index task = count - 1; task >= 0; --task) receive(task, run_task(context_, *this, describe(task)));
    for (Index task = 0; task < count; task += 7) run_task(context_, *this, describe(task));
  }
  void create(const std::string& volume, const Index3&) override {
    volumes_[volume] = Image(cutting({}).geometry, PixelType::float32);
  }
  void remove(const std::string& volume) override { volumes_.erase(volume); }

  Image read(const std::string& volume, const VoxelBox& box) override {
    return crop(volumes_.at(volume), box.begin, box.end);
  }
  void write(const std::string& volume, const VoxelBox& box, const Image& floats) override {
    const Grid<const float> part = read_grid<float>(floats);
    const Grid<float> whole = write_grid<float>(volumes_.at(volume));
    for (Index i = 0; i < part.count(); ++i) {
      const auto [x, y, z] = box.begin + part.voxel(i);
      whole(x, y, z) = part.data[i];
    }
  }
  std::string get(const std::string& key) override { return notes_.at(key); }
  void put(const std::string& key, const std::string& bytes) override { notes_[key] = bytes; }

 private:
  const Context& context_;
  std::map<std::string, Image> volumes_;
  std::map<std::string, std::string> notes_;
};

Analysis expect_same_graph(const Context& context, const Image& mask, const Index3& block) {
  const Context host;
  Cluster cluster(context, mask);
  Analysis found = cluster::analyze_mask(host, cluster, cluster.cutting(block));
  const Analysis whole = analyze_mask(host, mask);
  EXPECT_FALSE(whole.graph.branches.empty());
  EXPECT_EQ(found.graph.nodes.size(), whole.graph.nodes.size());
  const auto is_same = [](const Branch& a, const Branch& b) {
    return a.nodes == b.nodes && a.points == b.points && a.radii == b.radii && a.label == b.label;
  };
  EXPECT_TRUE(std::ranges::equal(found.graph.branches, whole.graph.branches, is_same));
  EXPECT_DOUBLE_EQ(found.measures.density.value_or(-1), whole.measures.density.value_or(0));
  EXPECT_EQ(found.measures.length_density, whole.measures.length_density);
  EXPECT_TRUE(std::ranges::equal(found.measures.branches, whole.measures.branches, {},
                                 &BranchMeasures::touches_edge, &BranchMeasures::touches_edge));
  EXPECT_TRUE(values_of<std::uint8_t>(host, found.overview) == values_of<std::uint8_t>(host, whole.overview));
  EXPECT_EQ(found.device, context.device());
  return found;
}

Tubes random_tubes(const Geometry& geometry, int count, double widest, unsigned seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> share(0, 1);
  const auto place = [&] {
    const Vec3 shares{share(random), share(random), share(random)};
    return geometry.index_to_world(shares * (geometry.size - Index3{1, 1, 1}).as<double>());
  };
  Tubes tubes(count);
  for (Tube& tube : tubes) tube = {place(), place(), widest * (0.25 + 0.75 * share(random))};
  return tubes;
}

TEST_P(Blocks, KeepVesselsOnFacesEdgesAndCorners) {
  Tubes tubes{
      {{31.5, 31.5, 4}, {31.5, 31.5, 90}, 3}, {{6, 6, 6}, {60, 60, 60}, 2}, {{32, 50, 8}, {32, 58, 40}, 1.2}};
  const Tubes circle = ring({31.5, 31.5, 75}, 18, 2.5, 0.3);
  tubes.insert(tubes.end(), circle.begin(), circle.end());
  const Analysis found = expect_same_graph(context(), tube_mask({.size = {64, 64, 96}}, tubes), {32, 32, 32});
  EXPECT_EQ(found.measures.loops, 1);
  EXPECT_EQ(found.measures.components, 3);
}

TEST_P(Blocks, KeepAVesselThatIsThickerThanABlockAndItsHalo) {
  const Tubes tubes{{{20, 40, 38}, {150, 43, 41}, 31}, {{90, 40, 40}, {95, 115, 45}, 3}};
  const Analysis found =
      expect_same_graph(context(), tube_mask({.size = {160, 120, 80}}, tubes), {41, 41, 27});
  EXPECT_NEAR(std::ranges::max(found.measures.branches, {}, &BranchMeasures::mean_diameter).mean_diameter, 62,
              2);
}

TEST_P(Blocks, FillACavityAcrossFacesButNotAPocketThatOpensFarAway) {
  const Geometry geometry{.size = {96, 40, 64}};
  const Image walls = tube_mask(geometry, {{{10, 20, 16}, {85, 20, 16}, 7}, {{10, 20, 46}, {99, 20, 46}, 7}});
  const Image hollows =
      tube_mask(geometry, {{{12, 20, 16}, {83, 20, 16}, 3}, {{12, 20, 46}, {99, 20, 46}, 3}});
  const Image mask = make_image<std::uint8_t>(geometry, [&](Index x, Index y, Index z) {
    return read_grid<std::uint8_t>(walls)(x, y, z) - read_grid<std::uint8_t>(hollows)(x, y, z);
  });
  expect_same_graph(context(), mask, {19, 20, 16});
}

TEST_P(Blocks, KeepTanglesOnUnevenVoxelsAndOddBlocks) {
  const Geometry geometry{.size = {110, 90, 40}, .spacing = {0.0007, 0.0008, 0.002}, .origin = {5, -3, 1}};
  expect_same_graph(context(), tube_mask(geometry, random_tubes(geometry, 30, 0.005, 1)), {37, 45, 13});
}

// Any slip in the order of deletions shows in noise. It is dense enough to have a noise level too.
TEST_P(Blocks, KeepNoise) {
  expect_same_graph(context(), to_mask(Context(), random_mask({.size = {90, 14, 12}}, 0.3, 2)), {29, 13, 11});
  expect_same_graph(context(), to_mask(Context(), random_mask({.size = {100, 70, 1}}, 0.7, 3)), {31, 33, 1});
}

TEST_P(Blocks, KeepAPicture) {
  const Geometry geometry{.size = {420, 300, 1}, .units = Units::pixels};
  expect_same_graph(context(), tube_mask(geometry, random_tubes(geometry, 14, 16, 4)), {101, 100, 1});
}

TEST_P(Blocks, FindNothingInAnEmptyMask) {
  Cluster cluster(context(), Image({.size = {40, 40, 40}}, PixelType::uint16));
  const Analysis found = cluster::analyze_mask(Context(), cluster, cluster.cutting({32, 32, 32}));
  EXPECT_TRUE(found.graph.branches.empty());
  EXPECT_EQ(found.measures.density, 0);
  EXPECT_EQ(found.warnings.size(), 1);
}

template <class Work>
void expect_refusal(const Work& work, const std::string& words) {
  EXPECT_THAT(work, testing::ThrowsMessage<Error>(testing::HasSubstr(words)));
}

TEST_P(Blocks, GiveAMaskTheMeaningThatItHasWhole) {
  const Geometry geometry{.size = {90, 30, 28}};
  const auto rod = [&](const auto& value_at) {
    return make_image<float>(geometry, [&](Index x, Index y, Index z) {
      return value_at(x,
                      4 - distance_to_axes(Index3{x, y, z}.as<double>(), {{{9, 14, 13}, {80, 16, 15}, 0}}));
    });
  };
  // Labels 2 and 3 on a background of 1, stored with a slope.
  const Image labels = rod([](Index x, double depth) { return 0.99 * (depth < 0 ? 1 : x < 40 ? 2 : 3); });
  EXPECT_EQ(expect_same_graph(context(), labels, {32, 15, 14}).graph.branches.size(), 2U);
  for (const auto& refused : {std::pair(rod([](Index, double depth) { return depth < 0; }), "inverted"),
                              std::pair(rod([](Index, double depth) { return std::clamp(depth, 0.0, 1.0); }),
                                        "give a threshold")}) {
    Cluster cluster(context(), refused.first);
    expect_refusal(
        [&] {
          cluster::analyze_mask(Context(), cluster, cluster.cutting({32, 15, 14}));
        },
        refused.second);
  }
}

TEST_P(Blocks, NameTheMemoryThatIsLacking) {
  Cluster cluster(context(), make_image<std::uint8_t>({.size = {90, 90, 90}},
                                                      [](Index x, Index, Index) { return x > 0; }));
  expect_refusal([&] { cluster::analyze_mask(Context(), cluster, cluster.cutting({}, 4 << 20)); },
                 "voxels thick");
  expect_refusal(
      [&] { cluster::vesselness(Context(), cluster, cluster.cutting({}, 4 << 20), {.sigmas = {9}}); },
      "smaller sigmas");
}

Image scan() {
  const Geometry geometry{.size = {70, 50, 36}, .spacing = {0.5, 0.5, 0.8}};
  return tube_scan(geometry, random_tubes(geometry, 5, 2, 5), 15);
}

TEST_P(Blocks, GiveTheWholeVesselnessToTheBit) {
  const Image image = scan();
  for (const auto method : {VesselnessMethod::frangi, VesselnessMethod::sato, VesselnessMethod::jerman}) {
    const VesselnessOptions options{.sigmas = {1.2, 0.6}, .method = method};
    Cluster cluster(context(), image);
    const cluster::Filtered found =
        cluster::vesselness(Context(), cluster, cluster.cutting({23, 32, 35}), options);
    const Vesselness whole = vesselness(context(), image, options);
    EXPECT_EQ(found.gamma, whole.gamma);
    EXPECT_TRUE(values_of<float>(context(), cluster.output()) == values_of<float>(context(), whole.response));
  }
}

TEST_P(Blocks, GiveTheWholeDiffusionToTheBit) {
  const Image image = scan();
  const VedOptions options{.sigmas = {0.5, 1}, .iterations = 3, .diffusion_time = 0.02, .refresh_every = 2};
  Cluster cluster(context(), image);
  const cluster::Filtered found = cluster::ved(Context(), cluster, cluster.cutting({24, 32, 32}), options);
  const Ved whole = ved(context(), image, options);
  EXPECT_EQ(found.gamma, whole.gamma);
  EXPECT_EQ(found.steps, whole.steps);
  EXPECT_TRUE(values_of<float>(context(), cluster.output()) == values_of<float>(context(), whole.image));
  EXPECT_EQ(cluster.volume_count(), 2);
}

}  // namespace tubula::test::cluster_test
