#include "tubula/pipeline/results/results.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>

#include "tubula/compute/parallel.hpp"
#include "tubula/core/graph_checks.hpp"
#include "tubula/core/tube_segment.hpp"
#include "tubula/filters/segment_index.hpp"

namespace tubula {
namespace {

constexpr Index kMaskRowsPerTask = 64;

/// Tubes and balls that hold a graph's lumen, flat vessels and sacs included.
std::vector<TubeSegment> hull_of(Graph graph) {
  for (Branch& branch : graph.branches) {
    for (std::size_t i = 0; i < branch.max_diameters.size(); ++i)
      branch.radii[i] = std::max(branch.radii[i], branch.max_diameters[i] / 2);
  }
  std::vector<TubeSegment> segments = segments_of(graph);
  for (const Sac& sac : graph.sacs) {
    const double radius = std::max(sac.diameter, sac.height) / 2;
    segments.push_back({sac.centre, sac.centre, radius, radius});
  }
  return segments;
}

double beyond_wall(const TubeSegment& segment, const Vec3& point) {
  const double fraction = segment.nearest_fraction(point);
  return distance(point, segment.position_at(fraction)) - segment.radius_at(fraction);
}

class Hull {
 public:
  explicit Hull(std::vector<TubeSegment> segments) : segments_(std::move(segments)) {
    if (!segments_.empty()) index_.emplace(segments_);
    for (const TubeSegment& segment : segments_) {
      reach_ = std::max(reach_, std::max(segment.start_radius, segment.end_radius) +
                                    distance(segment.start, segment.end) / 2);
    }
  }

  bool empty() const { return segments_.empty(); }

  /// Those of `others` whose axes are not among its own.
  std::vector<TubeSegment> lacks(std::vector<TubeSegment> others) const {
    std::erase_if(others, [&](const TubeSegment& other) {
      return index_ && index_->nearest(other.position_at(0.5)).distance <= kStoredPrecision;
    });
    return others;
  }

  /// How far the point is outside the tube whose axis is nearest.
  double outside(const Vec3& point) const {
    return index_ ? beyond_wall(segments_[index_->nearest(point).segment], point) : HUGE_VAL;
  }

  /// Whether any tube holds it, such as a trunk where a twig's axis is nearer.
  bool holds(const Vec3& point) const {
    return index_ && std::ranges::any_of(index_->with_middle_within(point, reach_), [&](Index segment) {
             return beyond_wall(segments_[segment], point) <= 0;
           });
  }

 private:
  std::vector<TubeSegment> segments_;
  std::optional<SegmentIndex> index_;
  double reach_ = 0;
};

void erase_vessels(const Context& context, const Hull& gone, const Hull& left, Image& mask) {
  const Geometry& grid = mask.geometry();
  parallel_for(context, grid.size.y * grid.size.z, kMaskRowsPerTask, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      std::uint8_t* voxels = mask.data<std::uint8_t>() + row * grid.size.x;
      for (Index x = 0; x < grid.size.x; ++x) {
        if (voxels[x] == 0) continue;
        const Vec3 point = grid.index_to_world(Index3{x, row % grid.size.y, row / grid.size.y}.as<double>());
        const double outside = left.outside(point);
        if (outside > 0 && gone.outside(point) < outside && !left.holds(point)) voxels[x] = 0;
      }
    }
  });
}

void paint_tube(const TubeSegment& segment, Image& mask) {
  const Geometry& grid = mask.geometry();
  const Vec3 from = grid.world_to_index(segment.start);
  const Vec3 to = grid.world_to_index(segment.end);
  Index3 first;
  Index3 last;
  for (int axis = 0; axis < grid.dimension(); ++axis) {
    const double reach = std::max(segment.start_radius, segment.end_radius) / grid.spacing[axis];
    first[axis] = std::max<Index>(std::lround(std::min(from[axis], to[axis]) - reach), 0);
    last[axis] = std::min<Index>(std::lround(std::max(from[axis], to[axis]) + reach), grid.size[axis] - 1);
  }
  for (Index z = first.z; z <= last.z; ++z) {
    for (Index y = first.y; y <= last.y; ++y) {
      for (Index x = first.x; x <= last.x; ++x) {
        const Vec3 index = Index3{x, y, z}.as<double>();
        // A vessel that is thinner than a voxel still gets those that its axis runs through.
        if (beyond_wall(segment, grid.index_to_world(index)) <= 0 ||
            beyond_wall({from, to, 0.75, 0.75}, index) <= 0)
          mask.data<std::uint8_t>()[(z * grid.size.y + y) * grid.size.x + x] = 1;
      }
    }
  }
}

}  // namespace

Image edited_mask(const Context& context, const Image& mask, const Graph& before, const Graph& after) {
  const Hull left(hull_of(after));
  const Hull gone(left.lacks(hull_of(before)));
  const std::vector<TubeSegment> bridges = Hull(segments_of(before)).lacks(segments_of(after));
  if (gone.empty() && bridges.empty()) return mask;
  Image result(mask.geometry(), PixelType::uint8);
  std::memcpy(result.bytes(), mask.data<std::uint8_t>(), result.byte_count());
  if (!gone.empty()) erase_vessels(context, gone, left, result);
  for (const TubeSegment& segment : bridges) paint_tube(segment, result);
  return result;
}

}  // namespace tubula
