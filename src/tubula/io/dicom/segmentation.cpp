#include <algorithm>
#include <cmath>

#include "tubula/core/pixel_dispatch.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/values/pixel_cast.hpp"
#include "tubula/io/dicom/folder.hpp"
#include "tubula/io/dicom/stack.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/image/header_checks.hpp"
#include "tubula/io/labels/segment_overlay.hpp"

namespace tubula {
namespace {

/// The voxel of `grid` at which each frame starts. None if one is off the grid.
std::vector<Index3> corners_on(const Geometry& grid, const DicomHeader& file) {
  std::vector<Index3> corners;
  const Vec3 across{static_cast<double>(file.size.x - 1), static_cast<double>(file.size.y - 1), 0};
  for (const DicomFrame& frame : file.frames) {
    const Vec3 first = grid.world_to_index(frame.plane.origin);
    const Vec3 last = grid.world_to_index(frame.plane.index_to_world(across));
    const Vec3 corner{std::round(first.x), std::round(first.y), std::round(first.z)};
    for (int axis = 0; axis < 3; ++axis) {
      const double miss =
          std::max(std::abs(first[axis] - corner[axis]), std::abs(last[axis] - across[axis] - corner[axis]));
      if (!(miss < (axis < 2 ? 0.5 : 0.2) && corner[axis] >= 0 &&
            corner[axis] + across[axis] < grid.size[axis]))
        return {};
    }
    corners.push_back(corner.as<Index>());
  }
  return corners;
}

/// The grid from the lowest frame to the highest.
Geometry grid_of_frames(const DicomHeader& file) {
  constexpr double kSameHeight = 1e-2;  // In mm.
  Geometry grid = file.frames.front().plane;
  std::vector<double> heights;
  for (const DicomFrame& frame : file.frames)
    heights.push_back(dot(frame.plane.origin - grid.origin, grid.direction[2]));
  std::ranges::sort(heights);
  double shortest = HUGE_VAL;
  for (std::size_t i = 1; i < heights.size(); ++i) {
    if (heights[i] - heights[i - 1] > kSameHeight) shortest = std::min(shortest, heights[i] - heights[i - 1]);
  }
  const double depth = heights.back() - heights.front();
  // The stated step counts only where no two frames are neighbours, since some programs state the thickness.
  const bool skips = file.slice_step && shortest > 1.9 * *file.slice_step;
  const double steps = std::round(depth / (skips ? *file.slice_step : shortest));
  if (!(steps < 1 << 20)) fail_as_damaged(file.path, "its frames lie too far apart");
  if (steps > 0) grid.spacing.z = depth / steps;
  grid.size.z = static_cast<Index>(steps) + 1;
  grid.origin = grid.origin + grid.direction[2] * heights.front();
  return grid;
}

/// The grid of the scan that it was drawn on, if that is at hand. Else all that is known of the slices beyond
/// the outermost frames is that they are empty. One of them keeps a tip from seeming cut off by the image.
Geometry grid_for(const std::filesystem::path& source, const DicomHeader& file, const Image& frames,
                  const ReadOptions& options) {
  try {
    if (const std::vector<DicomHeader> scan = find_source_files(file, options.threads); !scan.empty()) {
      const DicomStack stack = stack_frames(file.path, scan, {});
      if (stack.is_regular && !corners_on(stack.geometry, file).empty()) return stack.geometry;
    }
  } catch (const Error&) {
    notify(options, source, "its scan is not one whole volume, so that grid is not used");
  }
  Geometry grid = grid_of_frames(file);
  bool is_whole = file.source_images == grid.size.z;
  for (Index number = 0; number < file.size.z && !is_whole; ++number)
    is_whole = value_range(one_frame(file, frames, number)).highest == 0;
  if (is_whole) return grid;
  grid.origin = grid.index_to_world({0, 0, -1});
  grid.size.z += 2;
  return grid;
}

}  // namespace

Image read_dicom_segmentation(const std::filesystem::path& source, const DicomHeader& file,
                              const ReadOptions& options) {
  const Image frames = decode_frames(file);
  const Geometry grid = grid_for(source, file, frames, options);
  const std::vector<Index3> corners = corners_on(grid, file);
  if (corners.empty())
    fail_to_read(file.path,
                 "its frames lie on no regular grid; export it as NRRD or NIfTI, as from 3D Slicer");
  check_size(file.path, grid.size, 2 * static_cast<double>(grid.voxel_count()), options);
  return SegmentOverlay::merge(source, grid, options, [&](SegmentOverlay& overlay) {
    for (Index number = 0; number < file.size.z; ++number) {
      const Image frame = one_frame(file, frames, number);
      const Index segment = file.frames[number].segment;
      const Index3 corner = corners[number];
      visit_pixel_type(frame.type(), [&]<class T>(T) {
        const T* pixel = frame.data<T>();
        for (Index y = corner.y; y < corner.y + file.size.y; ++y) {
          for (Index x = corner.x; x < corner.x + file.size.x; ++x) {
            const auto value = static_cast<Index>(*pixel++);  // NOLINT(bugprone-signed-char-misuse)
            if (segment > 0 ? 2 * value > file.whole_fraction
                            : !file.padding || value != file.padding->front())
              overlay.mark((corner.z * grid.size.y + y) * grid.size.x + x, segment > 0 ? segment : value);
          }
        }
      });
    }
  });
}

}  // namespace tubula
