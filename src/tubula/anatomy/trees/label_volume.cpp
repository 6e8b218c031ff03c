#include <algorithm>
#include <list>
#include <map>

#include "tubula/anatomy/trees/trees.hpp"
#include "tubula/compute/grid.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/core/tube_segment.hpp"
#include "tubula/filters/segment_index.hpp"

namespace tubula {

Image label_volume(const Context& context, const Graph& graph, const Image& mask) {
  // Amid a wide vessel, the axis of a thin one can be the nearest. So each label is searched by itself.
  std::map<Index, std::vector<TubeSegment>> segments;
  for (const Branch& branch : graph.branches) {
    if (branch.points.size() > 1)
      append_segments(branch, segments[std::clamp<Index>(branch.label.value_or(0), 0, UINT8_MAX)]);
  }
  std::list<std::pair<Index, SegmentIndex>> indices;
  for (const auto& [label, own] : segments) indices.emplace_back(label, own);
  Image volume(mask.geometry(), PixelType::uint8);
  const auto set = read_grid<std::uint8_t>(mask);
  auto* labels = volume.data<std::uint8_t>();
  parallel_for(context, set.count(), Index{1} << 16, [&](Index begin, Index end) {
    for (Index at = begin; at < end; ++at) {
      if (set.data[at] == 0) continue;
      const Vec3 place = mask.geometry().index_to_world(set.voxel(at).as<double>());
      std::pair<double, Index> best{HUGE_VAL, 0};
      for (const auto& [label, index] : indices) {
        const SegmentIndex::Nearest nearest = index.nearest(place);
        best = std::min(best, {nearest.distance - nearest.radius, label});
      }
      labels[at] = static_cast<std::uint8_t>(best.second);
    }
  });
  return volume;
}

}  // namespace tubula
