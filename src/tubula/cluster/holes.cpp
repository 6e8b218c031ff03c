#include "tubula/filters/binary/holes.hpp"

#include <array>

#include "tubula/cluster/masks.hpp"
#include "tubula/filters/resample/crop.hpp"

namespace tubula::cluster {

void fill_holes_once(Task& task) {
  const auto from = task.arguments.take<Mask>();
  const auto to = task.arguments.take<Mask>();
  const VoxelBox core = task.core();
  const VoxelBox box = task.window({kHoleReach, kHoleReach, kHoleReach});
  const Image filled =
      to_host(task.context, tubula::fill_holes(task.context, MaskReader(task, from).read(box), 1));
  task.answer.put(write_mask(task, to, crop(filled, core.begin - box.begin, core.end - box.begin)));
}

void fill_holes(Job& job, std::vector<Index>& set_counts) {
  constexpr std::array<Mask, kHolePasses + 1> kStates{Mask::given, Mask::half_patched, Mask::patched};
  for (int pass = 0; pass < kHolePasses; ++pass) {
    job.run(
        "filling holes", fill_holes_once, job.blocks(),
        [&](Index, Packet& arguments) { arguments.put(kStates.at(pass), kStates.at(pass + 1)); },
        [&](Index block, Packet& answer) { answer.take(set_counts[block]); });
  }
}

}  // namespace tubula::cluster
