#include "tubula/filters/segment_index.hpp"

#include <nanoflann.hpp>

#include <algorithm>
#include <array>
#include <limits>

namespace tubula {
namespace {

/// The segments' middles, as nanoflann reads a point cloud.
struct Middles {
  std::vector<Vec3> points;

  explicit Middles(const std::vector<TubeSegment>& segments) {
    points.reserve(segments.size());
    for (const TubeSegment& segment : segments) points.push_back(segment.position_at(0.5));
  }
  std::size_t kdtree_get_point_count() const { return points.size(); }
  double kdtree_get_pt(std::size_t point, std::size_t axis) const {
    return points[point][static_cast<int>(axis)];
  }
  template <class Bounds>
  bool kdtree_get_bbox(Bounds& /*bounds*/) const {
    return false;
  }
};

/// A nanoflann result set that hands on each point in range. The visitor returns the range from there on.
template <class Visitor>
struct ShrinkingSearch {
  double range;
  Visitor visitor;

  // NOLINTBEGIN(readability-identifier-naming)
  double worstDist() const { return range * range; }
  bool addPoint(double /*square*/, std::size_t point) {
    range = visitor(static_cast<Index>(point));
    return true;
  }
  // NOLINTEND(readability-identifier-naming)
  bool full() const { return true; }
  void sort() {}
};

}  // namespace

struct SegmentIndex::Tree {
  explicit Tree(const std::vector<TubeSegment>& list) : segments(list), middles(list), kd_tree(3, middles) {
    for (const TubeSegment& segment : list)
      half_length = std::max(half_length, distance(segment.start, segment.end) / 2);
  }

  template <class Visitor>
  void search(const Vec3& point, double range, const Visitor& visitor) const {
    ShrinkingSearch<Visitor> results{range, visitor};
    kd_tree.findNeighbors(results, std::array{point.x, point.y, point.z}.data(), {});
  }

  const std::vector<TubeSegment>& segments;
  Middles middles;
  nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Simple_Adaptor<double, Middles>, Middles, 3> kd_tree;
  double half_length = 0;  ///< Of the longest segment.
};

SegmentIndex::SegmentIndex(const std::vector<TubeSegment>& segments)
    : tree_(std::make_unique<Tree>(segments)) {}

SegmentIndex::~SegmentIndex() = default;

SegmentIndex::Nearest SegmentIndex::nearest(const Vec3& point) const {
  Nearest best{.distance = std::numeric_limits<double>::infinity()};
  tree_->search(point, best.distance, [&](Index candidate) {
    const TubeSegment& segment = tree_->segments[candidate];
    const double fraction = segment.nearest_fraction(point);
    const double apart = distance(point, segment.position_at(fraction));
    if (apart < best.distance) best = {candidate, apart, segment.radius_at(fraction)};
    return best.distance + tree_->half_length;
  });
  return best;
}

std::vector<Index> SegmentIndex::with_middle_within(const Vec3& point, double radius) const {
  std::vector<Index> found;
  tree_->search(point, radius, [&](Index segment) {
    found.push_back(segment);
    return radius;
  });
  return found;
}

}  // namespace tubula
