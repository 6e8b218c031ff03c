#include "tubula/graph/link/link.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "tubula/compute/grid.hpp"
#include "tubula/filters/resample/sampler.hpp"
#include "tubula/graph/path_loops.hpp"

namespace tubula {
namespace {

struct SampleIndex {
  int path;
  int sample;
};

/// A voxel of a line.
struct Passage {
  Index cell;  ///< Of a coarser grid.
  Index3 voxel;
  SampleIndex place;
};

/// Pairs of places, no two on one path, that would join pieces.
std::vector<std::pair<SampleIndex, SampleIndex>> find_meetings(const Context& context,
                                                               const Network& network) {
  constexpr Index kCell = 8;
  DisjointSets pieces = network.pieces();
  std::vector<Index> sizes(network.node_count);
  for (const Path& path : network.paths) sizes[pieces.find(path.nodes[0])] += path.size();
  const auto largest = std::ranges::max_element(sizes) - sizes.begin();
  const NodeEnds ends = network.ends_at_nodes();
  const Grid<const char> grid{nullptr, network.geometry.size};
  const auto cell_of = [&](const Index3& voxel) {
    return grid.offset(voxel.x / kCell, voxel.y / kCell, voxel.z / kCell);
  };
  const auto for_each_voxel = [&](int id, const auto& body) {
    const Path& path = network.paths[id];
    const auto tip = [&](int side) {
      return ends[path.nodes[side]].size() == 1 ? std::min(kTipSamples, (path.size() - 1) / 2) : 0;
    };
    for (int i = tip(0); i < path.size() - tip(1); ++i)
      body(grid.voxel(nearest_voxel(network.geometry, path.samples[i].position)), SampleIndex{id, i});
  };

  // Most samples are the largest piece's, so it is the others that are entered, in each cell that they touch.
  std::vector<Passage> passages;
  for (int id = 0; id < std::ssize(network.paths); ++id) {
    if (pieces.find(network.paths[id].nodes[0]) == largest) continue;
    for_each_voxel(id, [&](const Index3& voxel, const SampleIndex& place) {
      const auto first = std::ssize(passages);
      for (int corner = 0; corner < 8; ++corner) {
        const Index cell =
            cell_of(voxel + Index3{corner % 2 * 2 - 1, corner / 2 % 2 * 2 - 1, corner / 4 * 2 - 1});
        if (std::ranges::find(passages.begin() + first, passages.end(), cell, &Passage::cell) ==
            passages.end())
          passages.push_back({cell, voxel, place});
      }
    });
  }
  if (passages.empty()) return {};
  std::ranges::stable_sort(passages, {}, &Passage::cell);

  std::vector<int> piece_of(network.paths.size());
  std::ranges::transform(network.paths, piece_of.begin(),
                         [&](const Path& path) { return pieces.find(path.nodes[0]); });
  std::vector<std::vector<std::pair<SampleIndex, SampleIndex>>> touches(network.paths.size());
  for_each_path(context, network, [&](Index id) {
    for_each_voxel(static_cast<int>(id), [&](const Index3& voxel, const SampleIndex& place) {
      const Index cell = cell_of(voxel);
      for (auto near = std::ranges::lower_bound(passages, cell, {}, &Passage::cell);
           near != passages.end() && near->cell == cell; ++near) {
        const Index3 step = near->voxel - voxel;
        if (dot(step, step) <= 3 && piece_of[near->place.path] != piece_of[id])
          touches[id].emplace_back(near->place, place);
      }
    });
  });

  std::vector<std::pair<SampleIndex, SampleIndex>> meetings;
  std::vector<bool> is_split(network.paths.size());
  for (const auto& of_path : touches) {
    for (const auto& [other, own] : of_path) {
      if (is_split[own.path] || is_split[other.path] ||
          pieces.find(piece_of[own.path]) == pieces.find(piece_of[other.path]))
        continue;
      pieces.join(piece_of[own.path], piece_of[other.path]);
      is_split[own.path] = is_split[other.path] = true;
      meetings.emplace_back(other, own);
    }
  }
  return meetings;
}

}  // namespace

void join_meeting_lines(const Context& context, Network& network) {
  const auto meetings = find_meetings(context, network);
  if (meetings.empty()) return;
  for (const auto& [first, second] : meetings) {
    const Vec3f position = network.paths[second.path].samples[second.sample].position;
    const int dropped = network.node_at(first.path, first.sample);
    const int kept = network.node_at(second.path, second.sample);
    for (Path& path : network.paths) {
      for (const int side : {0, 1}) {
        if (path.nodes[side] != dropped) continue;
        path.nodes[side] = kept;
        path.from(side).position = position;
      }
    }
  }
  network.rebuild(context);
}

}  // namespace tubula
