#include "tubula/anatomy/retina/label_picture.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iterator>

#include "tubula/core/tube_segment.hpp"

namespace tubula::retina {
namespace {

/// Marks a vessel of neither kind while the two spread, so that they stop at it.
constexpr std::uint8_t kOtherVessel = 4;

/// Calls `visit(first, end)` with the offsets of each row of a segment, which is given in pixels.
template <class Visit>
void for_each_row_of(const TubeSegment& segment, const Index3& size, const Visit& visit) {
  const double radius = segment.start_radius;
  const auto range = [&](int axis) {
    const auto [low, high] = std::minmax({segment.start[axis], segment.end[axis]});
    const auto count = static_cast<double>(size[axis]);
    return std::pair(static_cast<Index>(std::clamp(std::ceil(low - radius), 0.0, count)),
                     static_cast<Index>(std::clamp(std::floor(high + radius) + 1, 0.0, count)));
  };
  const auto [left, right] = range(0);
  const auto [top, bottom] = range(1);
  const Vec3 run = segment.end - segment.start;
  const Vec3 to_share = run / (dot(run, run) + 1e-12);
  for (Index y = top; y < bottom; ++y) {
    const auto is_outside = [&](Index x) {
      const Vec3 offset = Index3{x, y, 0}.as<double>() - segment.start;
      const Vec3 across = offset - run * std::clamp(dot(offset, to_share), 0.0, 1.0);
      return dot(across, across) > radius * radius;
    };
    Index first = left;
    Index end = right;
    while (first < end && is_outside(first)) ++first;
    while (first < end && is_outside(end - 1)) --end;
    visit(y * size.x + first, y * size.x + end);
  }
}

/// The rest of the mask goes to the vessel that reaches it first.
void spread_labels(const Index3& size, const std::uint8_t* is_set, std::uint8_t* labels) {
  const auto neighbours = [&](Index at) {
    const Index x = at % size.x;
    return std::array{x > 0 ? at - 1 : at, x + 1 < size.x ? at + 1 : at, at < size.x ? at : at - size.x,
                      at + size.x < size.x * size.y ? at + size.x : at};
  };
  std::vector<Index> front;
  const std::uint8_t* const last = is_set + size.x * size.y;
  for (const std::uint8_t* run = is_set; run != last;) {
    const void* next = std::memchr(run, 1, last - run);
    for (run = next != nullptr ? static_cast<const std::uint8_t*>(next) : last; run != last && *run != 0;
         ++run) {
      if (labels[run - is_set] != 0) continue;
      std::ranges::copy_if(neighbours(run - is_set), std::back_inserter(front),
                           [&](Index at) { return labels[at] != 0; });
    }
  }
  for (std::size_t done = 0; done < front.size(); ++done) {
    for (const Index next : neighbours(front[done])) {
      if (is_set[next] == 0 || labels[next] != 0) continue;
      labels[next] = labels[front[done]];
      front.push_back(next);
    }
  }
}

}  // namespace

Image label_picture(const Graph& graph, const Image& mask) {
  const Geometry& grid = graph.image ? graph.image->grid : mask.geometry();
  const Index3& size = mask.geometry().size;
  Image picture(mask.geometry(), PixelType::uint8);
  const auto* is_set = mask.data<std::uint8_t>();
  auto* labels = picture.data<std::uint8_t>();
  for (const Branch& branch : graph.branches) {
    const std::uint8_t kind = branch.name == kArteryName ? kArtery
                              : branch.name == kVeinName ? kVein
                                                         : kOtherVessel;
    for (std::size_t from = 0, to = 1; to < branch.points.size(); ++to) {
      // Shorter strokes would paint the same pixels many times.
      if (to + 1 < branch.points.size() &&
          distance(branch.points[from], branch.points[to]) < branch.radii[to])
        continue;
      const double radius = (branch.radii[from] + branch.radii[to]) / (grid.spacing.x + grid.spacing.y);
      const TubeSegment stroke{grid.world_to_index(branch.points[from]),
                               grid.world_to_index(branch.points[to]), std::max(radius, 0.75)};
      for_each_row_of(stroke, size, [=](Index first, Index end) {
        for (Index at = first; at < end; ++at) labels[at] |= is_set[at] != 0 ? kind : 0;
      });
      from = to;
    }
  }
  spread_labels(size, is_set, labels);
  std::transform(labels, labels + size.x * size.y, labels,
                 [](std::uint8_t label) { return label & (kArtery | kVein); });
  return picture;
}

}  // namespace tubula::retina
