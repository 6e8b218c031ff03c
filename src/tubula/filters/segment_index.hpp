#pragma once

#include <memory>
#include <vector>

#include "tubula/core/tube_segment.hpp"

namespace tubula {

/// Exact spatial queries on a list of segments, quickest if none is much longer than the rest.
class SegmentIndex {
 public:
  struct Nearest {
    Index segment = 0;
    double distance = 0;
    double radius = 0;  ///< At the nearest point of the axis.
  };

  /// The list must not be empty, and must outlive the index.
  explicit SegmentIndex(const std::vector<TubeSegment>& segments);
  ~SegmentIndex();

  Nearest nearest(const Vec3& point) const;
  std::vector<Index> with_middle_within(const Vec3& point, double radius) const;

 private:
  struct Tree;
  std::unique_ptr<Tree> tree_;
};

}  // namespace tubula
