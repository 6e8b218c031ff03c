#include "tubula/io/dicom_stack.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numbers>
#include <numeric>

#include "tubula/core/vector_math.hpp"
#include "tubula/io/file.hpp"

namespace tubula {
namespace {

// Scanners round positions, so a slice may be off the grid by this share of a step, and of a pixel sideways.
constexpr double kStepTolerance = 0.1;
constexpr double kSidewaysTolerance = 0.5;

constexpr std::string_view kResampleAdvice = "resample it to a regular grid first, for example with dcm2niix";

struct Frame {
  std::size_t file;
  Index number;
  Vec3 position;
  double height;  ///< Along the normal.
};

std::string file_name(const DicomHeader& file) {
  return file.path.filename();
}

void check_one_series(const std::filesystem::path& source, const std::vector<DicomHeader>& files) {
  std::map<std::string, std::vector<const DicomHeader*>> series;
  for (const DicomHeader& file : files) series[file.series].push_back(&file);
  if (series.size() == 1) return;
  const auto& largest =
      std::ranges::max_element(series, {}, [](const auto& entry) { return entry.second.size(); })->second;
  fail_to_read(source,
               fmt::format("it holds {} DICOM series (the largest has {} files, among them {}); give a "
                           "folder that holds only one",
                           series.size(), largest.size(), largest.front()->path.string()));
}

/// The grid of the file's first frame, at the origin.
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

void check_even_steps(const std::filesystem::path& source, const std::vector<DicomHeader>& files,
                      const std::vector<Frame>& frames, double mean_step) {
  std::vector<double> steps;
  for (std::size_t i = 1; i < frames.size(); ++i) steps.push_back(frames[i].height - frames[i - 1].height);
  const auto pair_at = [&](auto step) {
    const auto i = static_cast<std::size_t>(step - steps.begin());
    return fmt::format("{} and {}", file_name(files[frames[i].file]), file_name(files[frames[i + 1].file]));
  };
  const auto [shortest, longest] = std::ranges::minmax_element(steps);
  if (*shortest < 1e-4) {
    fail_to_read(source,
                 fmt::format("slices share a position ({}), so it has duplicates or a fourth axis such "
                             "as time; keep only the slices of one volume",
                             pair_at(shortest)));
  }
  bool even = true;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    const double expected = frames.front().height + static_cast<double>(i) * mean_step;
    if (std::abs(frames[i].height - expected) > kStepTolerance * mean_step) even = false;
  }
  if (even) return;
  const double unit = *shortest;
  const auto is_multiple = [&](double step) {
    return std::abs(std::remainder(step / unit, 1)) < kStepTolerance;
  };
  if (*longest > 1.5 * unit && std::ranges::all_of(steps, is_multiple)) {
    fail_to_read(source,
                 fmt::format("slices are missing: {} are {:.4g} mm apart where the step is {:.4g} mm; "
                             "copy the whole series",
                             pair_at(longest), *longest, unit));
  }
  fail_to_read(source, fmt::format("its slice steps are uneven, from {:.4g} to {:.4g} mm; {}", unit, *longest,
                                   kResampleAdvice));
}

void check_upright(const std::filesystem::path& source, const std::vector<Frame>& frames,
                   const Geometry& plane) {
  const auto sideways = [&](const Frame& frame) {
    return norm(cross(frame.position - frames.front().position, plane.direction[2]));
  };
  const Frame& worst = *std::ranges::max_element(frames, {}, sideways);
  if (sideways(worst) <= kSidewaysTolerance * std::min(plane.spacing.x, plane.spacing.y)) return;
  const double angle = std::atan2(sideways(worst), worst.height - frames.front().height);
  fail_to_read(source,
               fmt::format("its slices are shifted sideways, as by a gantry tilt of {:.1f} degrees; {}",
                           angle * 180 / std::numbers::pi, kResampleAdvice));
}

/// One file, whose frames are taken in their stored order.
DicomStack stack_in_file_order(const DicomHeader& file) {
  DicomStack stack{plane_of(file), {std::vector<Index>(file.size.z)}};
  if (file.pixel_spacing && file.size.z > 1 && !file.slice_step) {
    fail_to_read(file.path,
                 "its frames have neither positions nor a step, so they may be a time series; save "
                 "the frame or volume that you want by itself");
  }
  if (file.pixel_spacing && !file.positions.empty()) stack.geometry.origin = file.positions.front();
  std::iota(stack.slices.front().begin(), stack.slices.front().end(), 0);
  return stack;
}

}  // namespace

DicomStack stack_frames(const std::filesystem::path& source, const std::vector<DicomHeader>& files) {
  check_one_series(source, files);
  DicomStack stack{plane_of(files.front()), {}};
  Geometry& geometry = stack.geometry;
  std::vector<Frame> frames;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const DicomHeader& file = files[i];
    if (file.is_mosaic || file.rescale_varies) {
      fail_to_read(file.path,
                   fmt::format("{}, which is not supported; convert it first, for example with dcm2niix",
                               file.is_mosaic ? "it is a mosaic" : "each frame has its own rescaling"));
    }
    const bool placed =
        file.pixel_spacing && !file.orientations.empty() && std::ssize(file.positions) == file.size.z;
    if (files.size() == 1 && (!placed || file.size.z == 1)) return stack_in_file_order(file);
    if (!placed) {
      fail_to_read(source,
                   fmt::format("{} lacks a position, orientation or pixel spacing, so the slices cannot "
                               "be stacked; give one file, or the original series",
                               file_name(file)));
    }
    check_alike(source, files.front(), file);
    stack.slices.emplace_back(file.size.z);
    for (Index number = 0; number < file.size.z; ++number) {
      frames.push_back(
          {i, number, file.positions[number], dot(file.positions[number], geometry.direction[2])});
    }
  }
  std::ranges::stable_sort(frames, {}, &Frame::height);
  geometry.size.z = std::ssize(frames);
  geometry.origin = frames.front().position;
  geometry.spacing.z =
      (frames.back().height - frames.front().height) / static_cast<double>(frames.size() - 1);
  check_upright(source, frames, geometry);
  check_even_steps(source, files, frames, geometry.spacing.z);
  for (Index z = 0; z < geometry.size.z; ++z) stack.slices[frames[z].file][frames[z].number] = z;
  return stack;
}

}  // namespace tubula
