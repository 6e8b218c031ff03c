// All blocks take the same few turns of the whole volume's schedule, each inside a halo that those turns
// cannot see across, and then exchange what is left. Such sweeps go on wherever a voxel could still be taken.
// A thick vessel thus costs more sweeps, and no wider halo.

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <numeric>

#include "tubula/centerline/thin/backend.hpp"
#include "tubula/cluster/masks.hpp"
#include "tubula/compute/dispatch.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/core/message.hpp"

namespace tubula::cluster {
namespace {

/// A turn has two passes, and each of their subfields looks a voxel further.
constexpr Index kReachOfTurn = 2 * kSubfields;

/// One voxel more than the turns reach, so that the core's neighbours are right too.
Index3 halo_of(const ThinSchedule& schedule) {
  Index turns = 0;
  for (int axis = 0; axis < schedule.dimension; ++axis)
    turns += divide_up(schedule.until - schedule.first_due(axis), schedule.spacing[axis]);
  return Index3{1, 1, 1} * (turns * kReachOfTurn + 1);
}

/// The voxels of a window as thinning takes them, on the host.
class Window {
 public:
  Window(const Task& task, const VoxelBox& box) : task_(task), box_(box), bits_(task.host, box.size()) {}

  void add(Index block, const std::vector<ListedVoxel>& list) {
    const Index3 corner = task_.layout.core(block).begin;
    for (const ListedVoxel& listed : list) {
      const Index3 voxel = corner + listed.place.as<Index>();
      if (!box_.contains(voxel)) continue;
      const Index position = position_of(voxel);
      bits_.grid().words[word_at(position)] |= Word{1} << bit_at(position);
      voxels_.push_back({static_cast<Word>(position),
                         static_cast<Word>((voxel.x & 1) | (voxel.y & 1) << 1 | (voxel.z & 1) << 2), 0,
                         listed.depth});
    }
  }

  void thin(const ThinSchedule& schedule) {
    const Context& context = task_.context;
    const BitGrid& bits = bits_.grid();
    const Buffer<ThinVoxel> voxels(context, take_in_raster_order());
    const BitMask working(context, bits.size);
    copy_to_device(context, working.grid().words, bits.words, bits.word_count() * sizeof(Word));
    TUBULA_DISPATCH(thin, context, working.grid(), voxels, schedule);
    copy_to_host(context, bits.words, working.grid().words, bits.word_count() * sizeof(Word));
  }

  bool holds(const Index3& voxel) const { return is_set(position_of(voxel)); }

  /// Whether a pass would choose it, now or once it is within reach.
  bool could_lose(const Index3& voxel, int dimension) const {
    const Index position = position_of(voxel);
    for (int face = 0; face < 2 * dimension; ++face) {
      const Peel peel{face / 2, face % 2 == 0 ? -1 : 1, 0, dimension};
      if (is_set(position + peel.side * position_step(bits_.grid(), peel.axis))) continue;
      const PointClass verdict = classify(bits_.grid(), position, peel);
      if (verdict != PointClass::other_side) return verdict != PointClass::needed;
    }
    return false;
  }

 private:
  Index position_of(const Index3& voxel) const {
    const Index3 place = voxel - box_.begin;
    return (bits_.grid().row(place.y, place.z) - bits_.grid().words) * kWordBits + place.x;
  }

  bool is_set(Index position) const {
    return (bits_.grid().words[word_at(position)] >> bit_at(position) & 1) != 0;
  }

  std::vector<ThinVoxel> take_in_raster_order() {
    const BitGrid& bits = bits_.grid();
    std::vector<Index> before(bits.word_count());
    std::transform_exclusive_scan(bits.words, bits.words + bits.word_count(), before.begin(), Index{0},
                                  std::plus(), [](Word word) { return word == 0 ? 0 : count_bits(word); });
    std::vector<ThinVoxel> ordered(voxels_.size());
    for (const ThinVoxel voxel : std::exchange(voxels_, {})) {
      const Index word = word_at(voxel.position());
      ordered[before[word] + count_bits(bits.words[word] & bits_through(bit_at(voxel.position()))) - 1] =
          voxel;
    }
    return ordered;
  }

  const Task& task_;
  VoxelBox box_;
  BitMask bits_;
  std::vector<ThinVoxel> voxels_;
};

/// What the coordinator knows of a block.
struct State {
  Index sweep = 0;  ///< That wrote its list.
  Index count = 0;
  std::optional<VoxelBox> unsettled;  ///< Around the voxels that it could still lose.
};

void include(std::optional<VoxelBox>& box, const Index3& voxel) {
  if (!box) box = {voxel, voxel};
  box->take_in({voxel, voxel + Index3{1, 1, 1}});
}

/// How many voxels deep a sweep may peel before its halo is half a block wide.
Index deepest_sweep(const TileLayout& layout, int dimension) {
  Index side = INT_MAX;
  for (int axis = 0; axis < 3; ++axis) {
    if (layout.pieces[axis] > 1) side = std::min(side, layout.pitch[axis]);
  }
  return std::max<Index>(side / (2 * kReachOfTurn * dimension), 1);
}

void sweep_until_settled(Job& job, std::vector<State>& states) {
  const TileLayout& layout = job.layout();
  ThinSchedule schedule = plan_schedule(job.geometry());
  schedule.until = 0;
  for (Index sweep = 1;
       std::ranges::any_of(states, [](const State& state) { return state.unsettled.has_value(); }); ++sweep) {
    // Most voxels go in the first turns, which therefore get the narrowest halos.
    schedule.from = schedule.until;
    schedule.until += kTicksPerVoxel * std::min(sweep, deepest_sweep(layout, schedule.dimension));
    const auto window_of = [&](Index block) { return layout.widened(layout.core(block), halo_of(schedule)); };
    const std::vector<State> before = states;
    std::vector<Index> active = job.blocks();
    std::erase_if(active, [&](Index block) {
      const auto disturbs = [&, window = window_of(block)](Index other) {
        return before[other].unsettled && intersection(*before[other].unsettled, window);
      };
      return before[block].count == 0 || std::ranges::none_of(layout.tiles_in(window_of(block)), disturbs);
    });
    const auto describe = [&](Index block, Packet& arguments) {
      std::vector<ListName> lists;
      for (const Index other : layout.tiles_in(window_of(block))) {
        if (before[other].count > 0) lists.push_back({other, before[other].sweep});
      }
      arguments.put(schedule, sweep, lists);
    };
    job.run(fmt::format("thinning {}", sweep), thin_block, active, describe,
            [&](Index block, Packet& answer) { answer.take(states[block]); });
  }
}

Skeleton collect(Job& job, const std::vector<State>& states) {
  const TileLayout& layout = job.layout();
  std::vector<Index> blocks = job.blocks();
  std::erase_if(blocks, [&](Index block) { return states[block].count == 0; });
  Index total = 0;
  for (const State& state : states) total += state.count;
  if (total >= INT_MAX)
    throw resource_error("the centerlines have over two billion voxels; measure the mask in parts");
  std::vector<std::pair<Index, float>> found;
  found.reserve(total);
  const Grid<void*> grid{nullptr, layout.size};
  job.run(
      "collecting", send_voxels, blocks,
      [&](Index block, Packet& arguments) { arguments.put(states[block].sweep); },
      [&](Index block, Packet& answer) {
        const Index3 corner = layout.core(block).begin;
        for (const ListedVoxel& voxel : answer.take<std::vector<ListedVoxel>>()) {
          const auto [x, y, z] = corner + voxel.place.as<Index>();
          found.emplace_back(grid.offset(x, y, z), voxel.radius);
        }
      });
  std::ranges::sort(found);
  Skeleton skeleton;
  for (const auto& [offset, radius] : found) {
    skeleton.voxels.push_back(offset);
    skeleton.radii.push_back(radius);
  }
  return skeleton;
}

}  // namespace

void thin_block(Task& task) {
  const auto schedule = task.arguments.take<ThinSchedule>();
  const auto sweep = task.arguments.take<Index>();
  Window window(task, task.window(halo_of(schedule)));
  std::vector<ListedVoxel> own;
  State state;
  for (const ListName& name : task.arguments.take<std::vector<ListName>>()) {
    std::vector<ListedVoxel> list = read_list(task, name);
    window.add(name.block, list);
    if (name.block != task.block) continue;
    own = std::move(list);
    state.sweep = name.sweep;
  }
  window.thin(schedule);

  const auto voxel_of = [corner = task.core().begin](const ListedVoxel& listed) {
    return corner + listed.place.as<Index>();
  };
  if (std::erase_if(own, [&](const ListedVoxel& listed) { return !window.holds(voxel_of(listed)); }) > 0)
    write_list(task, state.sweep = sweep, own);
  state.count = std::ssize(own);
  for (const ListedVoxel& listed : own) {
    if (window.could_lose(voxel_of(listed), schedule.dimension)) include(state.unsettled, voxel_of(listed));
  }
  task.answer.put(state);
}

void send_voxels(Task& task) {
  task.answer.put(read_list(task, {task.block, task.arguments.take<Index>()}));
}

Skeleton thin(Job& job, Mask which, const std::vector<Index>& set_counts) {
  std::vector<Index> occupied = job.blocks();
  std::erase_if(occupied, [&](Index block) { return set_counts[block] == 0; });
  job.run("distances", list_voxels, occupied, [&](Index, Packet& arguments) { arguments.put(which); });
  std::vector<State> states(job.layout().count());
  for (const Index block : occupied) states[block] = {0, set_counts[block], job.layout().core(block)};
  sweep_until_settled(job, states);
  return collect(job, states);
}

}  // namespace tubula::cluster
