#include "tubula/io/dicom/stack.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numbers>

#include "tubula/core/vector_math.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/image/header_checks.hpp"

namespace tubula {
namespace {

// Scanners round positions, so a slice may be off the grid by this share of a step, and of a pixel sideways.
constexpr double kStepTolerance = 0.1;
constexpr double kSidewaysTolerance = 0.5;

/// Scanners add scouts, projections and screenshots to a series. A slice of the usual type is never left out.
void drop_other_images(const std::filesystem::path& source, DicomSlices& slices, const ReadOptions& options) {
  std::map<std::string_view, std::size_t> counts;
  for (const DicomSlice& slice : slices) ++counts[slice.frame().type()];
  const DicomFrame& usual = std::ranges::max_element(slices, {}, [&](const DicomSlice& slice) {
                              return std::pair(!slice.frame().is("LOCALIZER"), counts[slice.frame().type()]);
                            })->frame();
  const std::size_t dropped = std::erase_if(slices, [&](const DicomSlice& slice) {
    const DicomFrame& frame = slice.frame();
    const bool is_odd = !frame.is_placed || !difference(frame, usual).empty();
    return (frame.is_projection() && !usual.is_projection()) ||
           (is_odd && 3 * counts[frame.type()] <= counts[usual.type()]);
  });
  if (dropped > 0)
    notify(options, source, fmt::format("derived or scout images left out of the series: {}", dropped));
}

/// A scanner that changes its step keeps the new one for a while. So one or two long steps amid shorter ones
/// are a gap, if they are multiples of the usual step or far longer.
void check_no_gap(const std::filesystem::path& source, const DicomSlices& slices,
                  const std::vector<double>& steps) {
  const Index count = std::ssize(steps);
  const auto step = [&](Index i) { return i >= 0 && i < count ? steps[i] : 0.0; };
  const auto alike = [](double a, double b) { return std::abs(a - b) < kStepTolerance * std::min(a, b); };
  for (Index begin = 0, end = 0; begin < count; begin = end) {
    for (end = begin + 1; alike(step(end), step(begin));) ++end;
    const double longer = std::max(step(begin - 1), step(end));
    if (end - begin > 2 || longer == 0 || longer > step(begin)) continue;
    for (const auto& [next, beyond] : {std::pair(begin - 1, begin - 2), std::pair(end, end + 1)}) {
      const double usual = step(next);
      if (usual == 0 || (step(beyond) > 0 && !alike(usual, step(beyond)))) continue;
      const double ratio = step(begin) / usual;
      if (step(begin) > 4 * longer || (ratio > 1.5 && std::abs(std::remainder(ratio, 1)) < kStepTolerance)) {
        fail_to_read(
            source,
            fmt::format("slices are missing: {} and {} are {:.4g} mm apart where the step is {:.4g} mm; "
                        "copy the whole series",
                        slices[begin].file_name(), slices[begin + 1].file_name(), step(begin), usual));
      }
    }
  }
}

/// What keeps the frames off the grid, in words, or nothing.
std::string irregularity(const DicomSlices& frames, const std::vector<double>& steps, const Geometry& grid) {
  const auto sideways = [&](const DicomSlice& frame) {
    return norm(cross(frame.position() - grid.origin, grid.direction[2]));
  };
  std::string text;
  const DicomSlice& worst = *std::ranges::max_element(frames, {}, sideways);
  if (sideways(worst) > kSidewaysTolerance * std::min(grid.spacing.x, grid.spacing.y)) {
    const double angle = std::atan2(sideways(worst), worst.height - frames.front().height);
    text = fmt::format("a gantry tilt of {:.1f} degrees", angle * 180 / std::numbers::pi);
  }
  for (std::size_t i = 0; i < frames.size(); ++i) {
    const double expected = frames.front().height + static_cast<double>(i) * grid.spacing.z;
    if (std::abs(frames[i].height - expected) <= kStepTolerance * grid.spacing.z) continue;
    const auto [shortest, longest] = std::ranges::minmax(steps);
    return fmt::format("{}{}uneven slice steps, from {:.4g} to {:.4g} mm", text, text.empty() ? "" : " and ",
                       shortest, longest);
  }
  return text;
}

/// The frames of one file without positions. They are slices in their stored order, or one is chosen.
DicomStack stack_in_file_order(const std::filesystem::path& source, const DicomHeader& file,
                               const DicomSlices& frames, const ReadOptions& options) {
  DicomStack stack{file.frames.front().plane, frames};
  const bool may_be_time = !file.slice_step && (stack.geometry.units == Units::mm || options.frame);
  const Index times = file.is_cine || may_be_time ? file.size.z : 1;
  const Index chosen = choose_frame(source, times, options);
  if (times > 1) stack = {file.frames[chosen].plane, {frames[chosen]}};
  stack.geometry.origin = file.frames.front().plane.origin;
  stack.geometry.size.z = std::ssize(stack.slices);
  return stack;
}

}  // namespace

DicomStack stack_frames(const std::filesystem::path& source, const std::vector<DicomHeader>& files,
                        const ReadOptions& options) {
  DicomSlices all;
  for (const DicomHeader& file : files) {
    if (file.frames.front().is("MOSAIC"))
      fail_to_read(file.path, "it is a mosaic, which is not supported; convert it first, as with dcm2niix");
    for (Index number = 0; number < file.size.z; ++number) all.push_back({&file, number});
  }
  if (files.size() == 1 && !files.front().frames.back().is_placed)
    return stack_in_file_order(source, files.front(), all, options);
  drop_other_images(source, all, options);
  const std::vector<DicomSlices> volumes = split_into_volumes(source, all, options);
  const DicomSlices& slices = volumes[choose_frame(source, std::ssize(volumes), options)];
  Geometry grid = slices.front().frame().plane;
  if (slices.size() == 1) return {grid, slices};

  grid.size.z = std::ssize(slices);
  grid.spacing.z = (slices.back().height - slices.front().height) / static_cast<double>(grid.size.z - 1);
  std::vector<double> steps;
  for (std::size_t i = 1; i < slices.size(); ++i) steps.push_back(slices[i].height - slices[i - 1].height);
  check_no_gap(source, slices, steps);
  const std::string flaw = irregularity(slices, steps, grid);
  if (!flaw.empty())
    notify(options, source, fmt::format("resampling to a regular grid, because of {}", flaw));
  return {grid, slices, flaw.empty()};
}

}  // namespace tubula
