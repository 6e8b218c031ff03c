#include <algorithm>

#include "tubula/anatomy/liver/liver.hpp"
#include "tubula/anatomy/trees/lineage.hpp"
#include "tubula/compute/grid.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/filters/segment_index.hpp"
#include "tubula/graph/measure/image_record.hpp"

namespace tubula {
namespace {

constexpr struct TerritoryParameters {
  double max_share = 0.25;  ///< Of the liver. A branch that supplies more is divided further,
  double min_share = 0.04;  ///< into those that supply this much.
} kTerritories;

/// The axes of some branches.
struct BranchAxes {
  std::vector<TubeSegment> segments;
  std::vector<Index> owners;

  void add(const Graph& graph, Index id) {
    const std::vector<Vec3>& points = graph.branches[id].points;
    for (std::size_t i = 1; i < points.size(); ++i) segments.push_back({points[i - 1], points[i]});
    owners.resize(segments.size(), id);
  }
};

/// A voxel of the liver, and the branch that is nearest to it.
struct SuppliedVoxel {
  Index offset;
  Index branch;
};

/// In lists of any length. Within a small block, only the segments that are nearest to its corners are tried.
std::vector<std::vector<SuppliedVoxel>> supplied_voxels(const Context& context, const Image& liver,
                                                        const BranchAxes& axes) {
  constexpr Index kBlocksPerTask = 512;
  constexpr Index kBlock = 4;
  const SegmentIndex index(axes.segments);
  const Geometry& geometry = liver.geometry();
  const auto inside = read_grid<std::uint8_t>(liver);
  const Grid<const int> blocks{nullptr, (inside.size + Index3{kBlock - 1, kBlock - 1, kBlock - 1}) / kBlock};
  const Grid<const int> cells{nullptr, {kBlock, kBlock, kBlock}};
  std::vector<std::vector<SuppliedVoxel>> lists(divide_up(blocks.count(), kBlocksPerTask));
  parallel_for(context, blocks.count(), kBlocksPerTask, [&](Index begin, Index end) {
    std::vector<SuppliedVoxel> found;
    std::vector<Index> near;
    for (Index block = begin; block < end; ++block) {
      const Index3 corner = blocks.voxel(block) * kBlock;
      near.clear();
      for (Index cell = 0; cell < cells.count(); ++cell) {
        const Index3 at = corner + Index3{cell % kBlock, cell / kBlock % kBlock, cell / (kBlock * kBlock)};
        if (!inside.contains(at.x, at.y, at.z) || inside(at.x, at.y, at.z) == 0) continue;
        // Four corners, of which no two share an edge.
        for (const Index3& way : {Index3{0, 0, 0}, Index3{1, 1, 0}, Index3{1, 0, 1}, Index3{0, 1, 1}}) {
          if (near.size() < 4)
            near.push_back(
                index.nearest(geometry.index_to_world((corner + way * (kBlock - 1)).as<double>())).segment);
        }
        const Vec3 place = geometry.index_to_world(at.as<double>());
        const Index nearest = std::ranges::min(near, {}, [&](Index segment) {
          const Vec3 apart = place - axes.segments[segment].position_at(0.5);
          return dot(apart, apart);
        });
        found.push_back({inside.offset(at.x, at.y, at.z), axes.owners[nearest]});
      }
    }
    lists[begin / kBlocksPerTask] = std::move(found);
  });
  return lists;
}

/// The portal branches, each after the one that feeds it.
struct PortalTree {
  std::vector<Index> order;
  std::vector<Index> feeders;  ///< For each of the graph's branches, or -1.
};

/// A piece that has broken off is fed by the nearest branch of the largest one.
PortalTree portal_tree(const Graph& graph, const Measures& measures) {
  const Lineage lineage(measures);
  std::vector<std::pair<double, std::vector<Index>>> pieces;
  PortalTree tree{.feeders = std::vector<Index>(graph.branches.size(), -1)};
  for (const Index first : lineage.firsts) {
    std::vector<Index> members = lineage.from(first);
    std::erase_if(members, [&](Index id) { return graph.branches[id].name != kPortalName; });
    double volume = 0;
    for (const Index id : members) {
      volume += measures.branches[id].volume;
      const std::optional<Index>& parent = measures.branches[id].parent;
      if (parent && graph.branches[*parent].name == kPortalName) tree.feeders[id] = *parent;
    }
    if (volume > 0) pieces.emplace_back(-volume, std::move(members));
  }
  if (pieces.empty()) return tree;
  std::ranges::sort(pieces);
  BranchAxes largest;
  for (const Index id : pieces.front().second) largest.add(graph, id);
  const SegmentIndex index(largest.segments);
  const Index component = measures.branches[pieces.front().second.front()].component;
  for (const auto& [size, members] : pieces) {
    for (const Index id : members) {
      tree.order.push_back(id);
      const BranchMeasures& own = measures.branches[id];
      if (tree.feeders[id] < 0 && own.component != component)
        tree.feeders[id] = largest.owners[index.nearest(graph.nodes[own.upstream_node].position).segment];
    }
  }
  return tree;
}

}  // namespace

Image find_territories(const Context& context, const Graph& graph, const Image& liver, Measures& measures) {
  const double voxel = voxel_size(liver.geometry());
  const double whole = voxel * static_cast<double>(count_set(context, liver));
  measures.liver_volume = whole;
  const PortalTree tree = portal_tree(graph, measures);
  if (tree.order.empty() || whole == 0) return {};
  BranchAxes axes;
  for (const Index id : tree.order) axes.add(graph, id);
  std::vector<Index> counts(graph.branches.size());
  const auto lists = supplied_voxels(context, liver, axes);
  for (const std::vector<SuppliedVoxel>& list : lists) {
    for (const SuppliedVoxel& each : list) ++counts[each.branch];
  }

  std::vector<double> supplied(counts.size());
  for (auto id = tree.order.rbegin(); id != tree.order.rend(); ++id) {
    measures.branches[*id].supplied_volume = supplied[*id] += voxel * static_cast<double>(counts[*id]);
    if (tree.feeders[*id] >= 0) supplied[tree.feeders[*id]] += supplied[*id];
  }
  std::vector<Index> mains(counts.size());
  std::vector<std::uint8_t> numbers(counts.size());
  for (const Index id : tree.order) {
    const Index feeder = tree.feeders[id];
    const bool is_main = feeder < 0 || (supplied[feeder] > kTerritories.max_share * whole &&
                                        supplied[id] <= kTerritories.max_share * whole &&
                                        supplied[id] >= kTerritories.min_share * whole);
    mains[id] = is_main ? id : mains[feeder];
    if (counts[id] == 0) continue;
    std::uint8_t& number = numbers[mains[id]];
    if (number == 0 && measures.territories.size() < UINT8_MAX) measures.territories.push_back({mains[id]});
    if (number == 0) number = static_cast<std::uint8_t>(measures.territories.size());
    numbers[id] = number;
    measures.territories[number - 1].volume += voxel * static_cast<double>(counts[id]);
  }
  Image territories(liver.geometry(), PixelType::uint8);
  auto* values = territories.data<std::uint8_t>();
  parallel_for(context, std::ssize(lists), 1, [&](Index list, Index) {
    for (const auto& [offset, branch] : lists[list]) values[offset] = numbers[branch];
  });
  return territories;
}

}  // namespace tubula
