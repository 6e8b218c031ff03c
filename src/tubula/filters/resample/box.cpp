#include "tubula/filters/resample/box.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "tubula/compute/dispatch.hpp"
#include "tubula/core/message.hpp"
#include "tubula/filters/loops_cpu.hpp"
#include "tubula/filters/resample/box_backend.hpp"
#include "tubula/filters/values/scatter.hpp"
#include "tubula/filters/values/scatter_backend.hpp"

namespace tubula {
namespace {

constexpr Index kProbes = 128;

void copy_box_cpu(const Context& context, const Grid<const float>& source, const Index3& first, float shift,
                  const Grid<float>& target) {
  const Index3& size = target.size;
  CpuLoops{context, 256}.for_each("copy a box", size.y * size.z, [=](Index row) {
    const float* from = &source(first.x, first.y + row % size.y, first.z + row / size.y);
    std::transform(from, from + size.x, target.data + row * size.x,
                   [=](float value) { return value + shift; });
  });
}

/// `kProbes` values from each of the boxes, which are thin or shifted copies of one.
std::vector<float> probe(const Context& context, const Image& floats, const std::vector<VoxelBox>& boxes) {
  const Grid<const float> grid = read_grid<float>(floats);
  std::vector<Index> offsets;
  for (const VoxelBox& box : boxes) {
    for (Index number = 0; number < kProbes; ++number) {
      const Index3 voxel = box.begin + scattered_voxel(box.size(), number);
      offsets.push_back(grid.offset(voxel.x, voxel.y, voxel.z));
    }
  }
  return values_at(context, floats, offsets);
}

std::vector<float> probe_faces(const Context& context, const Image& floats, const VoxelBox& box) {
  std::vector<VoxelBox> faces;
  for (int axis = 0; axis < floats.geometry().dimension(); ++axis) {
    faces.emplace_back(box).end[axis] = box.begin[axis] + 1;
    faces.emplace_back(box).begin[axis] = box.end[axis] - 1;
  }
  return probe(context, floats, faces);
}

VoxelBox box_of_other_values(const Context& context, const Image& floats, const VoxelBox& box, float value) {
  const Index3 size = box.size();
  const Buffer<RowSpan> buffer(context, size.y * size.z);
  TUBULA_RUN_LOOPS(find_row_spans, (CpuLoops{context, 256}), read_grid<float>(floats), box, value,
                   buffer.data());
  const std::vector<RowSpan> spans = buffer.to_vector(context);
  VoxelBox others{box.end, box.begin};
  for (Index row = 0; row < std::ssize(spans); ++row) {
    if (spans[row].begin == spans[row].end) continue;
    const Index y = box.begin.y + row % size.y;
    const Index z = box.begin.z + row / size.y;
    others.take_in({{spans[row].begin, y, z}, {spans[row].end, y + 1, z + 1}});
  }
  return others;
}

/// A scan's data fill much of its faces, and have noise along every axis.
bool holds_scan(const Context& context, const Image& floats, const VoxelBox& box, float padding) {
  constexpr Index kLeastShare = 4;  // One probe in so many.
  for (int axis = 0; axis < floats.geometry().dimension(); ++axis) {
    if (box.size()[axis] < 2) return false;
    std::vector<VoxelBox> pair{box, box};
    --pair[0].end[axis];
    ++pair[1].begin[axis];
    const std::vector<float> values = probe(context, floats, pair);
    Index changes = 0;
    for (Index i = 0; i < kProbes; ++i) changes += values[i] != values[kProbes + i] ? 1 : 0;
    if (2 * kLeastShare * changes < kProbes) return false;
  }
  const std::vector<float> faces = probe_faces(context, floats, box);
  return kLeastShare * (std::ssize(faces) - std::ranges::count(faces, padding)) >= std::ssize(faces);
}

std::optional<VoxelBox> without_one_padding(const Context& context, const Image& floats,
                                            const VoxelBox& box) {
  const std::vector<float> faces = probe_faces(context, floats, box);
  std::vector<float> tried;
  for (auto face = faces.begin(); face != faces.end(); face += kProbes) {
    if (std::count(face, face + kProbes, *face) < kProbes || std::ranges::count(tried, *face) > 0) continue;
    tried.push_back(*face);
    const VoxelBox inner = box_of_other_values(context, floats, box, *face);
    if (inner.size() != box.size() && holds_scan(context, floats, inner, *face)) return inner;
  }
  return std::nullopt;
}

}  // namespace

VoxelBox box_without_padding(const Context& context, const Image& floats) {
  VoxelBox box{{}, floats.geometry().size};
  while (const auto inner = without_one_padding(context, floats, box)) box = *inner;
  return box;
}

Geometry geometry_of(const VoxelBox& box, const Geometry& whole) {
  Geometry part = whole;
  part.size = box.size();
  part.origin = whole.index_to_world(box.begin.as<double>());
  return part;
}

VoxelBox box_of(const Geometry& part, const Geometry& whole) {
  const Index3 begin = (whole.world_to_index(part.origin) + Vec3{0.5, 0.5, 0.5}).as<Index>();
  return {begin, begin + part.size};
}

Image cut_out(const Context& context, const Image& floats, const VoxelBox& box, float shift) {
  Image part = allocate_image(context, geometry_of(box, floats.geometry()), PixelType::float32);
  TUBULA_DISPATCH(copy_box, context, read_grid<float>(floats), box.begin, shift, write_grid<float>(part));
  return part;
}

Image crop(const Image& host_image, const Index3& begin, const Index3& end) {
  if (host_image.empty() || host_image.device() != Device::cpu)
    throw usage_error("only an image in host memory can be cropped; call to_host first");
  const Geometry& whole = host_image.geometry();
  for (int axis = 0; axis < 3; ++axis) {
    if (begin[axis] < 0 || begin[axis] >= end[axis] || end[axis] > whole.size[axis]) {
      throw usage_error("<roi> runs from {} to {} along {}; give a start below the end, both within 0 to {}",
                        begin[axis], end[axis], "xyz"[axis], whole.size[axis]);
    }
  }
  const Geometry part = geometry_of({begin, end}, whole);
  Image result(part, host_image.type(), host_image.channels());

  const Index bytes = bytes_per_voxel(host_image);
  const char* source = static_cast<const char*>(host_image.bytes());
  char* target = static_cast<char*>(result.bytes());
  for (Index z = begin.z; z < end.z; ++z) {
    for (Index y = begin.y; y < end.y; ++y) {
      const Index first = (z * whole.size.y + y) * whole.size.x + begin.x;
      target = std::copy_n(source + first * bytes, part.size.x * bytes, target);
    }
  }
  return result;
}

}  // namespace tubula
