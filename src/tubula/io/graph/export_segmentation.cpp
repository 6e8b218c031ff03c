#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <map>
#include <numbers>

#include "tubula/core/error.hpp"
#include "tubula/core/pixel_dispatch.hpp"
#include "tubula/io/export_formats.hpp"
#include "tubula/io/files/deflate.hpp"
#include "tubula/io/files/output_folder.hpp"
#include "tubula/io/image/units.hpp"

namespace tubula {
namespace {

using Label = std::int32_t;

struct Box {
  Index3 first;
  Index3 last;
};

[[noreturn]] void refuse(const Index3& voxel, std::string_view content) {
  throw Error(
      ErrorKind::input,
      fmt::format("the image is not a mask: voxel {},{},{} holds {}; a segmentation needs labels, whole "
                  "numbers from 0 to {}, so segment it first or write a plain .nrrd",
                  voxel.x, voxel.y, voxel.z, content, std::numeric_limits<Label>::max()));
}

/// A grey picture may have three equal channels, and an alpha channel. What is not finite is background.
template <class T>
Label label_of(const T* pixel, int channels, const Index3& voxel) {
  if (channels >= 3 && (pixel[0] != pixel[1] || pixel[0] != pixel[2])) refuse(voxel, "a colour");
  const auto value = static_cast<double>(pixel[0]);
  if (!std::isfinite(value)) return 0;
  if (value < 0 || value > std::numeric_limits<Label>::max() || value != static_cast<Label>(value))
    refuse(voxel, fmt::format("{}", pixel[0]));
  return static_cast<Label>(value);
}

/// Calls `body(first voxel, length, label)` for each run along x of a label other than 0.
template <class Body>
void for_each_run(const Image& image, const Body& body) {
  const Index3 size = image.geometry().size;
  const std::string zeros(size.x * image.channels() * size_in_bytes(image.type()), '\0');
  std::vector<Label> labels(size.x);
  for (Index row = 0; row < size.y * size.z; ++row) {
    const void* pixels = static_cast<const char*>(image.bytes()) + row * zeros.size();
    if (std::memcmp(pixels, zeros.data(), zeros.size()) == 0) continue;
    const Index y = row % size.y;
    const Index z = row / size.y;
    visit_pixel_type(image.type(), [&, channels = image.channels()]<class T>(T) {
      for (Index x = 0; x < size.x; ++x)
        labels[x] = label_of(static_cast<const T*>(pixels) + x * channels, channels, {x, y, z});
    });
    for (Index x = 0, end = 0; x < size.x; x = end) {
      while (end < size.x && labels[end] == labels[x]) ++end;
      if (labels[x] != 0) body(Index3{x, y, z}, end - x, labels[x]);
    }
  }
}

std::map<Label, Box> boxes_of(const Image& image) {
  std::map<Label, Box> boxes;
  for_each_run(image, [&](const Index3& first, Index length, Label label) {
    Box& box = boxes.try_emplace(label, Box{first, first}).first->second;
    for (int axis = 0; axis < 3; ++axis) {
      box.first[axis] = std::min(box.first[axis], first[axis]);
      box.last[axis] = std::max(box.last[axis], first[axis] + (axis == 0 ? length - 1 : 0));
    }
  });
  return boxes;
}

template <class T>
Image labels_as(const Image& image) {
  if (image.type() == pixel_type_of<T>() && image.channels() == 1) return image;
  const Index3 size = image.geometry().size;
  Image result(image.geometry(), pixel_type_of<T>());
  for_each_run(image, [&](const Index3& first, Index length, Label label) {
    std::fill_n(result.data<T>() + (first.z * size.y + first.y) * size.x + first.x, length,
                static_cast<T>(label));
  });
  return result;
}

std::string spelled(const Vec3& vector) {
  return fmt::format("({},{},{})", vector.x, vector.y, vector.z);
}

/// Red first, then steps of the golden angle around the hues.
std::string colour_of(Index segment) {
  const auto part = [&](int channel) {
    const double turns = static_cast<double>(segment) * (2 - std::numbers::phi) - channel / 3.0;
    return 0.5 + 0.4 * std::cos(2 * std::numbers::pi * turns);
  };
  return fmt::format("{:.3f} {:.3f} {:.3f}", part(0), part(1), part(2));
}

/// Slicer wants three axes, even for one slice.
std::string header_of(const Image& labels, const std::map<Label, Box>& boxes) {
  const Geometry& grid = labels.geometry();
  const auto step = [&](int axis) { return spelled(grid.direction.at(axis) * grid.spacing[axis]); };
  std::string text = fmt::format(R"(NRRD0004
type: {}
dimension: 3
space: left-posterior-superior
sizes: {} {} {}
space directions: {} {} {}
kinds: domain domain domain
endian: little
encoding: gzip
space origin: {}
Segmentation_ContainedRepresentationNames:=Binary labelmap|
Segmentation_MasterRepresentation:=Binary labelmap
Segmentation_SourceRepresentation:=Binary labelmap
Segmentation_ReferenceImageExtentOffset:=0 0 0
)",
                                 name(labels.type()), grid.size.x, grid.size.y, grid.size.z, step(0), step(1),
                                 step(2), spelled(grid.origin));
  if (grid.units == Units::pixels) text += fmt::format("tubula_units:={}\n", kPixelUnitsNote);
  Index segment = 0;
  for (const auto& [label, box] : boxes) {
    const auto add = [&](std::string_view key, std::string_view value) {
      text += fmt::format("Segment{}_{}:={}\n", segment, key, value);
    };
    add("ID", fmt::format("Segment_{}", label));
    add("Name", fmt::format("Label {}", label));
    add("NameAutoGenerated", "0");
    add("LabelValue", std::to_string(label));
    add("Layer", "0");
    add("Color", colour_of(segment));
    add("ColorAutoGenerated", "0");
    add("Extent", fmt::format("{} {} {} {} {} {}", box.first.x, box.last.x, box.first.y, box.last.y,
                              box.first.z, box.last.z));
    ++segment;
  }
  return text + '\n';
}

}  // namespace

Index write_segmentation(const Image& host_labels, const std::filesystem::path& path) {
  if (host_labels.empty() || host_labels.device() != Device::cpu)
    throw Error(ErrorKind::usage, "only an image in host memory can be written; call to_host first");
  const std::map<Label, Box> boxes = boxes_of(host_labels);
  const Label highest = boxes.empty() ? 0 : boxes.rbegin()->first;
  const Image labels = highest <= 0xFF     ? labels_as<std::uint8_t>(host_labels)
                       : highest <= 0xFFFF ? labels_as<std::uint16_t>(host_labels)
                                           : labels_as<Label>(host_labels);

  OutputFolder folder(path.parent_path(), {path.filename()}, Overwrite::allow);
  write_gzip(folder.stage(path.filename()), {{static_cast<const char*>(labels.bytes()), labels.byte_count()}},
             header_of(labels, boxes));
  folder.commit();
  return std::ssize(boxes);
}

}  // namespace tubula
