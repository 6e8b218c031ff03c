#pragma once

#include <functional>
#include <vector>

#include "tubula/io/image_io.hpp"

namespace tubula {

/// Makes one label map of segments that may overlap. The smaller segment wins, so a vessel stays whole inside
/// its organ.
class SegmentOverlay {
 public:
  static constexpr Index kHighestLabel = 0xFFFF;

  /// A uint16 image. `mark_all` marks every voxel of every segment, and is called again if some overlap.
  static Image merge(const std::filesystem::path& path, const Geometry& grid, const ReadOptions& options,
                     const std::function<void(SegmentOverlay&)>& mark_all);

  /// Labels that a uint16 cannot hold are passed over.
  void mark(Index offset, Index label);

 private:
  std::uint16_t* labels_ = nullptr;
  std::vector<Index> sizes_ = std::vector<Index>(kHighestLabel + 1);
  Index overlaps_ = 0;
  bool knows_sizes_ = false;
};

}  // namespace tubula
