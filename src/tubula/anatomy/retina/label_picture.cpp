#include "tubula/anatomy/retina/label_picture.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iterator>

#include "tubula/compute/parallel.hpp"
#include "tubula/core/tube_segment.hpp"

namespace tubula::retina {
namespace {

/// Marks a vessel of neither kind while the two spread, so that they stop at it.
constexpr std::uint8_t kOtherVessel = 4;

/// Rows that are painted together, on one thread and in its cache.
constexpr Index kBandRows = 64;

/// In pixels.
struct LabelStroke {
  TubeSegment segment;
  std::uint8_t kind = 0;

  std::pair<Index, Index> range(int axis, Index least, Index most) const {
    const auto [low, high] = std::minmax({segment.start[axis], segment.end[axis]});
    const auto bounded = [&](double place) {
      return static_cast<Index>(std::clamp(place, static_cast<double>(least), static_cast<double>(most)));
    };
    return {bounded(std::ceil(low - segment.start_radius)),
            bounded(std::floor(high + segment.start_radius) + 1)};
  }
};

std::vector<std::vector<LabelStroke>> strokes_by_band(const Graph& graph, const Geometry& grid,
                                                      Index height) {
  std::vector<std::vector<LabelStroke>> bands(divide_up(height, kBandRows));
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
      const LabelStroke stroke{{grid.world_to_index(branch.points[from]),
                                grid.world_to_index(branch.points[to]), std::max(radius, 0.75)},
                               kind};
      const auto [top, bottom] = stroke.range(1, 0, height);
      for (Index band = top / kBandRows; band * kBandRows < bottom; ++band) bands[band].push_back(stroke);
      from = to;
    }
  }
  return bands;
}

void paint_stroke(const LabelStroke& stroke, Index band, const Index3& size, const std::uint8_t* is_set,
                  std::uint8_t* labels) {
  const TubeSegment& segment = stroke.segment;
  const double radius = segment.start_radius;
  const std::uint8_t kind = stroke.kind;
  const auto [left, right] = stroke.range(0, 0, size.x);
  const auto [top, bottom] = stroke.range(1, band * kBandRows, std::min((band + 1) * kBandRows, size.y));
  const Vec3 run = segment.end - segment.start;
  const Vec3 to_share = run / (dot(run, run) + 1e-12);
  for (Index y = top; y < bottom; ++y) {
    const auto is_outside = [&](Index x) {
      const Vec3 offset = Index3{x, y, 0}.as<double>() - segment.start;
      const Vec3 across = offset - run * std::clamp(dot(offset, to_share), 0.0, 1.0);
      return dot(across, across) > radius * radius;
    };
    // Only a pixel that would change is worth the test.
    const auto is_left_alone = [&](Index x) {
      return is_set[y * size.x + x] == 0 || (labels[y * size.x + x] & kind) != 0 || is_outside(x);
    };
    Index first = left;
    Index end = right;
    while (first < end && is_left_alone(first)) ++first;
    while (first < end && is_left_alone(end - 1)) --end;
    for (Index at = y * size.x + first, last = y * size.x + end; at < last; ++at)
      labels[at] |= is_set[at] != 0 ? kind : 0;
  }
}

/// The rest of the mask goes to the vessel that reaches it first.
void spread_labels(const Index3& size, const std::uint8_t* is_set, std::uint8_t* labels) {
  const auto neighbours = [&](Index at) {
    const Index x = at % size.x;
    return std::array{x > 0 ? at - 1 : at, x + 1 < size.x ? at + 1 : at, at < size.x ? at : at - size.x,
                      at + size.x < size.x * size.y ? at + size.x : at};
  };
  std::vector<std::vector<Index>> fronts(divide_up(size.y, kBandRows));
  tbb::parallel_for(Index{0}, std::ssize(fronts), [&](Index band) {
    const std::uint8_t* const last = is_set + size.x * std::min((band + 1) * kBandRows, size.y);
    for (const std::uint8_t* run = is_set + size.x * band * kBandRows; run != last;) {
      const void* next = std::memchr(run, 1, last - run);
      for (run = next != nullptr ? static_cast<const std::uint8_t*>(next) : last; run != last && *run != 0;
           ++run) {
        if (labels[run - is_set] != 0) continue;
        std::ranges::copy_if(neighbours(run - is_set), std::back_inserter(fronts[band]),
                             [&](Index at) { return labels[at] != 0; });
      }
    }
  });
  std::vector<Index> front;
  for (const std::vector<Index>& part : fronts) front.insert(front.end(), part.begin(), part.end());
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
  const std::vector<std::vector<LabelStroke>> bands = strokes_by_band(graph, grid, size.y);
  tbb::parallel_for(Index{0}, std::ssize(bands), [&](Index band) {
    for (const LabelStroke& stroke : bands[band]) paint_stroke(stroke, band, size, is_set, labels);
  });
  spread_labels(size, is_set, labels);
  const auto has_kind = [](const Branch& branch) {
    return branch.name == kArteryName || branch.name == kVeinName;
  };
  if (!std::ranges::all_of(graph.branches, has_kind)) {
    std::transform(labels, labels + size.x * size.y, labels,
                   [](std::uint8_t label) { return label & (kArtery | kVein); });
  }
  return picture;
}

}  // namespace tubula::retina
