#include "tubula/io/labels/segment_overlay.hpp"

#include <fmt/format.h>

#include "tubula/io/image/header_checks.hpp"

namespace tubula {

Image SegmentOverlay::merge(const std::filesystem::path& path, const Geometry& grid,
                            const ReadOptions& options,
                            const std::function<void(SegmentOverlay&)>& mark_all) {
  Image labels(grid, PixelType::uint16);
  SegmentOverlay overlay;
  overlay.labels_ = labels.data<std::uint16_t>();
  mark_all(overlay);
  if (overlay.overlaps_ == 0) return labels;
  overlay.knows_sizes_ = true;
  mark_all(overlay);
  notify(
      options, path,
      fmt::format("its segments overlap in {} voxels, which go to the smaller segment", overlay.overlaps_));
  return labels;
}

void SegmentOverlay::mark(Index offset, Index label) {
  if (label < 1 || label > kHighestLabel) return;
  std::uint16_t& held = labels_[offset];
  if (!knows_sizes_) {
    ++sizes_[label];
    overlaps_ += held != 0 && held != label ? 1 : 0;
  }
  if (held == 0 || (knows_sizes_ && sizes_[label] < sizes_[held])) held = static_cast<std::uint16_t>(label);
}

}  // namespace tubula
