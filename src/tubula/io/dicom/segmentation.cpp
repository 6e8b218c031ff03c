#include "tubula/io/dicom/segmentation.hpp"

#include <algorithm>
#include <cmath>

#include "tubula/core/vector_math.hpp"
#include "tubula/io/dicom/stack.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/image/header_checks.hpp"
#include "tubula/io/image/itk_file.hpp"
#include "tubula/io/labels/segment_overlay.hpp"

namespace tubula {
namespace {

/// A grid that has a slice for each frame, and the slice of each.
std::pair<Geometry, std::vector<Index>> grid_of_frames(const DicomHeader& file) {
  constexpr double kSameHeight = 1e-2;  // In mm.
  constexpr double kMostSlices = 1 << 20;
  Geometry grid = plane_of(file);
  const auto height_of = [&](const Vec3& position) { return dot(position, grid.direction[2]); };
  std::vector<Vec3> sorted = file.positions;
  std::ranges::sort(sorted, {}, height_of);
  grid.origin = sorted.front();
  double shortest = HUGE_VAL;
  for (std::size_t i = 1; i < sorted.size(); ++i) {
    const double gap = height_of(sorted[i] - sorted[i - 1]);
    if (gap > kSameHeight) shortest = std::min(shortest, gap);
  }
  const double depth = height_of(sorted.back() - sorted.front());
  // The stated step counts only where no two frames are neighbours, since some programs state the thickness.
  const bool skips = file.slice_step && shortest > 1.9 * *file.slice_step;
  const double steps = std::round(depth / (skips ? *file.slice_step : shortest));
  if (!(steps < kMostSlices)) fail_as_damaged(file.path, "its frames lie too far apart");
  if (steps > 0) grid.spacing.z = depth / steps;
  grid.size.z = static_cast<Index>(steps) + 1;

  std::vector<Index> slices;
  for (const Vec3& position : file.positions) {
    const Vec3 index = grid.world_to_index(position);
    const double slice = std::round(index.z);
    if (!(std::hypot(index.x, index.y) < 0.5 && std::abs(index.z - slice) < 0.2 && slice <= steps)) {
      fail_to_read(
          file.path,
          "its frames lie on no regular grid; export the segmentation as NRRD or NIfTI, as from 3D Slicer");
    }
    slices.push_back(static_cast<Index>(slice));
  }
  return {grid, slices};
}

}  // namespace

Image read_dicom_segmentation(const DicomHeader& file, const ReadOptions& options) {
  const auto placed = grid_of_frames(file);
  const Geometry& grid = placed.first;
  check_size(file.path, grid.size, 2 * static_cast<double>(grid.voxel_count()), options);
  const Index area = grid.size.x * grid.size.y;
  // GDCM misplaces bits where a frame does not end with its byte.
  const std::string bits = file.is_grey ? "" : read_dicom_bits(file.path);
  const Image fractions = file.is_grey ? decode_dicom(file) : Image();
  if (file.is_grey ? fractions.type() != PixelType::uint8 : 8 * std::ssize(bits) < area * file.size.z)
    fail_to_read(file.path, "its segments are neither bytes nor plain bits; export them uncompressed");
  const auto* bytes =
      file.is_grey ? fractions.data<std::uint8_t>() : reinterpret_cast<const std::uint8_t*>(bits.data());
  return SegmentOverlay::merge(file.path, grid, options, [&](SegmentOverlay& overlay) {
    for (Index frame = 0; frame < file.size.z; ++frame) {
      for (Index pixel = 0, at = frame * area; pixel < area; ++pixel, ++at) {
        if (file.is_grey ? 2 * Index{bytes[at]} > file.whole_fraction : (bytes[at / 8] >> (at % 8) & 1) != 0)
          overlay.mark(placed.second[frame] * area + pixel, file.frame_segments[frame]);
      }
    }
  });
}

}  // namespace tubula
