#include "tubula/compute/tiling.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <latch>
#include <random>
#include <set>
#include <thread>

#include "support/backends.hpp"
#include "support/budgets.hpp"
#include "support/images.hpp"
#include "tubula/compute/memory.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula::test::tiling_test {

using testing::Each;

constexpr Geometry kGeometry{.size = {61, 47, 53},
                             .spacing = {0.5, 0.7, 2},
                             .origin = {10, -20, 30},
                             .direction = {Vec3{0, 1, 0}, Vec3{0, 0, -1}, Vec3{1, 0, 0}}};
constexpr Index3 kHalo{3, 2, 5};
constexpr std::size_t kBudget = 200'000;

Image numbered() {
  return make_image<std::int32_t>(kGeometry,
                                  [](Index x, Index y, Index z) { return x + 100 * y + 10000 * z; });
}

TileNeeds needs() {
  return {.stage = "shift", .halo = kHalo, .working_bytes = 2, .output_bytes = 8};
}

/// Two channels: the voxels a full halo behind and ahead, or the nearest ones at the edge.
std::vector<Image> shift(const Tile& tile) {
  const Image input = to_host(tile.context, tile.inputs[0]);
  const Grid<const std::int32_t> grid = read_grid<std::int32_t>(input);
  std::vector<std::int32_t> values;
  for (Index i = 0; i < grid.count(); ++i) {
    for (Index3 from : {grid.voxel(i) - kHalo, grid.voxel(i) + kHalo}) {
      for (int axis = 0; axis < 3; ++axis) from[axis] = std::clamp<Index>(from[axis], 0, grid.size[axis] - 1);
      values.push_back(grid(from.x, from.y, from.z));
    }
  }
  Image output = tile.make_output(PixelType::int32, 2);
  copy_to_device(tile.context, output.bytes(), values.data(), output.byte_count());
  return {Image(), output};
}

Image shifted(const Context& context, const Image& image = numbered()) {
  const std::vector<Image> outputs = Tiling(context, {image}, needs()).stitch({image}, shift);
  EXPECT_TRUE(outputs.at(0).empty());
  return outputs.at(1);
}

std::size_t held_by(const Context& context) {
  return context.state()->memory->held;
}

TEST(TileLayout, CoresCoverEachVoxelOnceInsideTheirHalos) {
  std::mt19937 random(1);
  const auto draw = [&](Index most) { return static_cast<Index>(random() % most); };
  for (int round = 0; round < 100; ++round) {
    const Index3 size{1 + draw(50), 1 + draw(50), 1 + draw(50)};
    const Index3 halo{draw(14), draw(5), draw(30)};
    const bool is_regular = round % 2 == 1;
    const TileLayout layout = is_regular
                                  ? regular_layout(size, {4 + draw(20), 4 + draw(60), 4 + draw(9)}, halo)
                                  : finest_layout(size, halo);
    std::vector<int> visits(size.x * size.y * size.z);
    const Grid<int> grid{visits.data(), size};
    for (Index tile = 0; tile < layout.count(); ++tile) {
      const VoxelBox core = layout.core(tile);
      const VoxelBox extent = layout.extent(tile);
      for (int axis = 0; axis < 3; ++axis) {
        ASSERT_GE(core.size()[axis], is_regular ? 1 : std::min<Index>(size[axis], 4));
        if (is_regular) {
          ASSERT_EQ(core.begin[axis] % layout.pitch[axis], 0);
        }
        ASSERT_LE(extent.size()[axis], layout.largest_extent()[axis]);
        ASSERT_EQ(extent.begin[axis], std::max<Index>(core.begin[axis] - halo[axis], 0));
        ASSERT_EQ(extent.end[axis], std::min(core.end[axis] + halo[axis], size[axis]));
      }
      ASSERT_EQ(layout.tile_at(core.begin), tile);
      ASSERT_EQ(layout.tile_at(core.end - Index3{1, 1, 1}), tile);
      std::vector<Index> met;
      for (Index other = 0; other < layout.count(); ++other) {
        if (intersection(layout.core(other), extent)) met.push_back(other);
      }
      ASSERT_EQ(layout.tiles_in(extent), met);
      for (Index z = core.begin.z; z < core.end.z; ++z) {
        for (Index y = core.begin.y; y < core.end.y; ++y) {
          for (Index x = core.begin.x; x < core.end.x; ++x) ++grid(x, y, z);
        }
      }
    }
    ASSERT_EQ(std::ranges::count(visits, 1), grid.count());
  }
}

TEST(TileLayout, WastesLittleOnHalosPast2To31Voxels) {
  const auto voxels = [](const Index3& size) { return size.x * size.y * size.z; };
  const Index3 size{2048, 2048, 1200};
  const auto fits = [&](const Index3& tile) { return voxels(tile) <= Index{1} << 27; };
  const TileLayout layout = cheapest_layout(size, {21, 21, 21}, 1, fits).value_or(TileLayout{});
  EXPECT_TRUE(fits(layout.largest_extent()));
  // Slabs of 32 slices would have no core at all, and cubes of 512 do 1.29 times the work.
  EXPECT_LT(layout.count() * voxels(layout.largest_extent()), voxels(size) * 5 / 4);
  EXPECT_EQ(layout.core(layout.count() - 1).end, size);
}

TEST(TileLayout, GivesEveryDeviceTheSameShare) {
  const auto fits = [](const Index3& tile) { return tile.x * tile.y * tile.z < Index{512} * 512 * 400; };
  EXPECT_EQ(cheapest_layout({512, 512, 512}, {8, 8, 8}, 1, fits).value_or(TileLayout{}).count(), 2);
  EXPECT_EQ(cheapest_layout({512, 512, 512}, {8, 8, 8}, 3, fits).value_or(TileLayout{}).count(), 3);
}

TUBULA_BACKEND_SUITE(Tiles, both_devices());

TEST_P(Tiles, StitchToTheWholeResultWithAnyTeam) {
  const Image whole = shifted(context());
  EXPECT_EQ(whole.device(), context().device());
  for (const auto& [devices, workers] : {std::pair{0, 0}, {1, 1}, {1, 2}, {2, 1}, {3, 2}}) {
    const Context team =
        team_context({.device = context().device(), .max_memory = kBudget}, devices, workers);
    const Image tiled = shifted(team);
    EXPECT_EQ(tiled.device(), Device::cpu);
    EXPECT_TRUE(same_grid(tiled.geometry(), kGeometry));
    EXPECT_TRUE(values_of<std::int32_t>(team, tiled) == values_of<std::int32_t>(context(), whole));
    EXPECT_EQ(held_by(team), 0U);
  }
}

TEST_P(Tiles, LieAtTheirPlaceAndComeBackInOrder) {
  const Context team = team_context({.device = context().device(), .max_memory = kBudget}, 2, 2);
  const std::vector inputs{to_device(context(), numbered()), Image(kGeometry, PixelType::uint8, 3)};
  const Tiling tiling(team, inputs, needs());
  const std::vector<Index3> corners = tiling.collect(inputs, [&](const Tile& tile) {
    const Index3& offset = tile.offset;
    EXPECT_EQ(values_of<std::int32_t>(tile.context, tile.inputs[0])[0],
              offset.x + 100 * offset.y + 10000 * offset.z);
    for (const Image& input : tile.inputs) {
      EXPECT_EQ(input.device(), team.device());
      EXPECT_LT(distance(input.geometry().origin, kGeometry.index_to_world(offset.as<double>())), 1e-9);
    }
    return offset + tile.core.begin;
  });
  EXPECT_GT(corners.size(), 8U);
  EXPECT_TRUE(std::ranges::is_sorted(corners, {}, [](const Index3& at) {
    return std::array{at.z, at.y, at.x};
  }));
}

TEST_P(Tiles, AreSharedAmongWorkersThatRunAtOnce) {
  const Context team = team_context({.device = context().device(), .max_memory = kBudget}, 2, 2);
  const Image image = numbered();
  std::latch all_at_work(4);
  const auto accounts = Tiling(team, {image}, needs()).collect({image}, [&](const Tile& tile) {
    if (tile.number < 4) all_at_work.arrive_and_wait();
    return tile.context.state()->memory;
  });
  EXPECT_EQ(std::set(accounts.begin(), accounts.end()).size(), 2U);
  for (const auto& account : accounts) EXPECT_LE(account->peak, kBudget);
}

TEST_P(Tiles, NeedTheLeastMemoryThatTheErrorNames) {
  const Device device = context().device();
  const std::size_t least = least_memory_of(device, [](const Context& tight) { shifted(tight); });
  const Context enough({.device = device, .max_memory = least});
  EXPECT_TRUE(values_of<std::int32_t>(enough, shifted(enough)) ==
              values_of<std::int32_t>(context(), shifted(context())));
  const Context less({.device = device, .max_memory = least - 1024});
  EXPECT_THROW(shifted(less), Error);
  EXPECT_EQ(less.peak_memory(), 0U);
}

TEST_P(Tiles, LeaveRoomForWhatTheCallerHolds) {
  const Context bounded({.device = context().device(), .max_memory = 2 * kBudget});
  const auto held = allocate(bounded, kBudget * 3 / 2);
  EXPECT_FALSE(shifted(bounded).empty());
}

TEST_P(Tiles, KeepRoomForAnOutputThatIsFedBack) {
  const Context bounded({.device = context().device(), .max_memory = kBudget});
  const auto work = [](const Tile& tile) { return std::vector{tile.make_output(PixelType::float64)}; };
  const std::vector bytes{Image(kGeometry, PixelType::uint8)};
  const Tiling tiling(bounded, bytes,
                      {.stage = "twice", .working_bytes = 2, .output_bytes = 8, .iterated = true});
  EXPECT_EQ(tiling.stitch(tiling.stitch(bytes, work), work).size(), 1U);
}

TEST_P(Tiles, RunAStageWithinAStageWhole) {
  const Context bounded({.device = context().device(), .max_memory = kBudget});
  const Image image = numbered();
  const auto is_whole = [](const Tile& tile) {
    return static_cast<int>(Tiling(tile.context, tile.inputs, {.working_bytes = 1000}).whole());
  };
  EXPECT_THAT(Tiling(bounded, {image}, needs()).collect({image}, is_whole), Each(1));
}

TEST(HostTiles, AreNotNeededForTheSakeOfTheOutput) {
  const Context bounded({.max_memory = needs().working_bytes * kGeometry.voxel_count()});
  EXPECT_TRUE(Tiling(bounded, {numbered()}, needs()).whole());
  EXPECT_GT(shifted(bounded).byte_count(), bounded.state()->options.max_memory);
}

TEST_P(Tiles, AreCutWithoutABudgetWhereTheDeviceIsTooSmall) {
  // 16 TiB whole. Planning allocates none of it.
  const Image image({.size = {256, 256, 256}}, PixelType::uint8);
  EXPECT_GT(Tiling(context(), {image}, {.working_bytes = 1 << 20}).tile_count(), 2);
  const auto refused = [](const char* text) {
    return testing::ThrowsMessage<Error>(testing::HasSubstr(text));
  };
  EXPECT_THAT(
      [&] {
        Tiling(context(), {image}, {.halo = {128, 128, 128}, .working_bytes = 1 << 20});
      },
      refused("needs at least 1677"));
  EXPECT_THAT([&] { Tiling(context(), {image}, {.output_bytes = 1 << 20}); },
              refused("M of memory besides its input"));
}

TEST_P(Tiles, ReportRisingProgressOnTheCallingThread) {
  for (const auto& [budget, workers] : {std::pair{std::size_t{0}, 1}, {kBudget, 1}, {kBudget, 2}}) {
    std::vector<double> fractions;
    const auto note = [&, caller = std::this_thread::get_id()](std::string_view stage, double fraction) {
      EXPECT_EQ(stage, "shift");
      EXPECT_EQ(std::this_thread::get_id(), caller);
      fractions.push_back(fraction);
      return true;
    };
    shifted(team_context({.device = context().device(), .max_memory = budget, .progress = note}, 1, workers));
    EXPECT_TRUE(std::ranges::is_sorted(fractions));
    EXPECT_EQ(fractions.front(), 0);
    EXPECT_EQ(fractions.back(), 1);
  }
}

TEST_P(Tiles, StopWhenAskedAndLeaveTheContextUsable) {
  for (const int workers : {1, 2}) {
    bool go_on = false;
    const auto decide = [&](std::string_view, double fraction) { return go_on || fraction == 0; };
    const Context team =
        team_context({.device = context().device(), .max_memory = kBudget, .progress = decide}, 1, workers);
    const Image image = numbered();
    // No tile ends unless it is stopped.
    const auto endless = [](const Tile& tile) -> int {
      for (;; std::this_thread::yield()) tile.report(0.5);
    };
    EXPECT_THAT([&] { Tiling(team, {image}, needs()).collect({image}, endless); },
                testing::Throws<Error>(testing::Property(&Error::kind, ErrorKind::cancelled)));
    EXPECT_EQ(held_by(team), 0U);
    go_on = true;
    EXPECT_FALSE(shifted(team).empty());
  }
}

TEST_P(Tiles, PassAWorkersErrorOn) {
  const Context team = team_context({.device = context().device(), .max_memory = kBudget}, 2, 2);
  const Image image = numbered();
  const auto failing = [](const Tile& tile) {
    if (tile.number == 5) throw std::domain_error("tile 5");
    return shift(tile);
  };
  EXPECT_THROW(Tiling(team, {image}, needs()).stitch({image}, failing), std::domain_error);
  EXPECT_EQ(held_by(team), 0U);
}

TEST_P(Tiles, AnImageMayBeFreedOnAnotherThreadAfterItsContext) {
  Image image = to_device(Context({.device = context().device()}), numbered());
  std::thread([&] { image = Image(); }).join();
  EXPECT_FALSE(shifted(context()).empty());
}

}  // namespace tubula::test::tiling_test
