#include "tubula/io/dicom/stack.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numbers>
#include <numeric>

#include "tubula/core/vector_math.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/image/header_checks.hpp"

namespace tubula {
namespace {

// Scanners round positions, so a slice may be off the grid by this share of a step, and of a pixel sideways.
constexpr double kStepTolerance = 0.1;
constexpr double kSidewaysTolerance = 0.5;

constexpr double kSamePlace = 1e-3;  // In mm.

struct Frame {
  std::size_t file;
  Index number;
  Vec3 position;
  double height;  ///< Along the normal.
};

std::string file_name(const DicomHeader& file) {
  return file.path.filename();
}

void check_alike(const std::filesystem::path& source, const DicomHeader& first, const DicomHeader& file) {
  const auto refuse_unless = [&](bool alike, std::string_view property) {
    if (alike) return;
    fail_to_read(source,
                 fmt::format("its slices differ in {} ({} and {}); keep only the slices of one volume",
                             property, file_name(first), file_name(file)));
  };
  const Geometry a = plane_of(first);
  const Geometry b = plane_of(file);
  refuse_unless(a.size.x == b.size.x && a.size.y == b.size.y, "size");
  for (int axis = 0; axis < 2; ++axis) {
    refuse_unless(std::abs(a.spacing[axis] / b.spacing[axis] - 1) < 1e-3, "pixel spacing");
    for (const auto& orientation : file.orientations) {
      refuse_unless(distance(orientation.at(axis), a.direction.at(axis)) < 1e-3, "orientation");
    }
  }
}

/// Leaves one of the sorted frames at each position. Several at every position are a fourth axis.
void keep_one_volume(const std::filesystem::path& source, const std::vector<DicomHeader>& files,
                     std::vector<Frame>& frames, const ReadOptions& options) {
  std::vector<std::vector<Frame>> places;
  for (const Frame& frame : frames) {
    if (places.empty() || frame.height - places.back().back().height > kSamePlace) places.emplace_back();
    places.back().push_back(frame);
  }
  const auto [fewest, most] = std::ranges::minmax_element(places, {}, &std::vector<Frame>::size);
  if (fewest->size() != most->size()) {
    fail_to_read(source,
                 fmt::format("slices share a position ({} and {}), so it has duplicates or an incomplete "
                             "fourth axis; keep only the slices of one volume",
                             file_name(files[(*most)[0].file]), file_name(files[(*most)[1].file])));
  }
  const Index chosen = choose_frame(source, std::ssize(*most), options);
  frames.clear();
  for (std::vector<Frame>& place : places) {
    std::ranges::sort(place, {}, [&](const Frame& frame) {
      return std::tuple(files[frame.file].instance_number, frame.file, frame.number);
    });
    frames.push_back(place[chosen]);
  }
}

/// A scanner that changes its step keeps the new one for a while. So one or two long steps amid shorter ones
/// are a gap, if they are multiples of the usual step or far longer.
void check_no_gap(const std::filesystem::path& source, const std::vector<DicomHeader>& files,
                  const std::vector<Frame>& frames, const std::vector<double>& steps) {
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
                        file_name(files[frames[begin].file]), file_name(files[frames[begin + 1].file]),
                        step(begin), usual));
      }
    }
  }
}

/// What keeps the frames off the grid, in words, or nothing.
std::string irregularity(const std::vector<Frame>& frames, const std::vector<double>& steps,
                         const Geometry& grid) {
  const auto sideways = [&](const Frame& frame) {
    return norm(cross(frame.position - grid.origin, grid.direction[2]));
  };
  std::string text;
  const Frame& worst = *std::ranges::max_element(frames, {}, sideways);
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

/// One file, whose frames are taken in their stored order, or of which one is chosen.
DicomStack stack_in_file_order(const DicomHeader& file, const ReadOptions& options) {
  DicomStack stack{plane_of(file), {std::vector<Index>(file.size.z, -1)}};
  std::vector<Index>& slices = stack.slices.front();
  if (file.pixel_spacing && !file.positions.empty()) stack.geometry.origin = file.positions.front();
  // Frames without positions or a step may be a time series.
  if (!file.slice_step && (file.pixel_spacing || options.frame)) {
    slices[choose_frame(file.path, file.size.z, options)] = 0;
    stack.geometry.size.z = 1;
  } else {
    choose_frame(file.path, 1, options);
    std::iota(slices.begin(), slices.end(), 0);
  }
  return stack;
}

}  // namespace

Geometry plane_of(const DicomHeader& file) {
  Geometry plane{.size = file.size, .units = Units::pixels};
  if (!file.pixel_spacing) return plane;
  plane.units = Units::mm;
  plane.spacing = {(*file.pixel_spacing)[0], (*file.pixel_spacing)[1],
                   file.slice_step.value_or(file.slice_thickness.value_or(1))};
  if (!file.orientations.empty()) {
    const auto& [x, y] = file.orientations.front();
    plane.direction = {x, y, normalized(cross(x, y))};
  }
  return plane;
}

DicomStack stack_frames(const std::filesystem::path& source, const std::vector<DicomHeader>& files,
                        const ReadOptions& options) {
  DicomStack stack{plane_of(files.front())};
  Geometry& geometry = stack.geometry;
  std::vector<Frame> frames;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const DicomHeader& file = files[i];
    if (file.is_mosaic) {
      fail_to_read(file.path,
                   "it is a mosaic, which is not supported; convert it first, for example with dcm2niix");
    }
    if (files.size() == 1 && !file.is_placed()) return stack_in_file_order(file, options);
    if (!file.is_placed()) {
      fail_to_read(source,
                   fmt::format("{} lacks a position, orientation or pixel spacing, so the slices cannot "
                               "be stacked; give one file, or the original series",
                               file_name(file)));
    }
    check_alike(source, files.front(), file);
    stack.slices.emplace_back(file.size.z, -1);
    for (Index number = 0; number < file.size.z; ++number) {
      frames.push_back(
          {i, number, file.positions[number], dot(file.positions[number], geometry.direction[2])});
    }
  }
  std::ranges::stable_sort(frames, {}, &Frame::height);
  keep_one_volume(source, files, frames, options);
  geometry.size.z = std::ssize(frames);
  geometry.origin = frames.front().position;
  for (Index z = 0; z < geometry.size.z; ++z) stack.slices[frames[z].file][frames[z].number] = z;
  if (frames.size() == 1) return stack;

  geometry.spacing.z =
      (frames.back().height - frames.front().height) / static_cast<double>(frames.size() - 1);
  std::vector<double> steps;
  for (std::size_t i = 1; i < frames.size(); ++i) steps.push_back(frames[i].height - frames[i - 1].height);
  check_no_gap(source, files, frames, steps);
  if (const std::string flaw = irregularity(frames, steps, geometry); !flaw.empty()) {
    for (const Frame& frame : frames) stack.irregular_positions.push_back(frame.position);
    notify(options, source, fmt::format("resampling to a regular grid, because of {}", flaw));
  }
  return stack;
}

}  // namespace tubula
