#include "tubula/segment/organs/coarse.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <string_view>
#include <utility>

#include "tubula/compute/overflow.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/filters/distance.hpp"
#include "tubula/filters/label.hpp"
#include "tubula/filters/loops_cpu.hpp"
#include "tubula/filters/regions/pieces.hpp"
#include "tubula/filters/resample/rescale.hpp"
#include "tubula/filters/resample/sampler.hpp"
#include "tubula/filters/smooth/gaussian.hpp"

namespace tubula::organs {
namespace {

constexpr double kCellSide = 2.5;

template <class T>
Image shared_image(const Geometry& geometry, const T* values) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): no filter changes an image that it is given.
  return {geometry, pixel_type_of<T>(), 1, Device::cpu, {std::shared_ptr<void>(), const_cast<T*>(values)}};
}

}  // namespace

template <class T>
UnsetVector<T> CoarseScan::values_of(const Image& host_image) const {
  UnsetVector<T> values(count());
  for_each([from = host_image.data<T>(), to = values.data()](Index at) { to[at] = from[at]; });
  return values;
}

CoarseScan::CoarseScan(const Context& context, const Image& floats)
    : context_(context),
      host_(host_context(context)),
      geometry_(
          grid_over(floats.geometry(), {{}, floats.geometry().size}, {kCellSide, kCellSide, kCellSide})),
      values_(values_of<float>(to_host(context, rescale_floats(context, floats, geometry_)))) {}

Index CoarseScan::cell_at(const Vec3& place) const {
  return nearest_voxel(geometry_, place.as<float>());
}

Vec3 CoarseScan::centre_of(const Mask& mask) const {
  const Grid<const std::uint8_t> cells{mask.data(), geometry_.size};
  Index3 sum;
  Index total = 0;
  for (Index row = 0; row < cells.size.y * cells.size.z; ++row) {
    const std::uint8_t* values = cells.row(row, 0);
    Index set = 0;
    Index moment = 0;
    for (Index x = 0; x < cells.size.x; ++x) {
      set += values[x] != 0 ? 1 : 0;
      moment += values[x] != 0 ? x : 0;
    }
    sum += Index3{moment, set * (row % cells.size.y), set * (row / cells.size.y)};
    total += set;
  }
  return sum.as<double>() * geometry_.spacing / static_cast<double>(std::max<Index>(total, 1));
}

bool CoarseScan::cuts(const Mask& organ) const {
  constexpr double kGrazeMm2 = 1000;
  const Grid<const std::uint8_t> cells{organ.data(), geometry_.size};
  Index on_faces = 0;
  for (Index z = 0; z < cells.size.z; ++z) {
    for (Index y = 0; y < cells.size.y; ++y) {
      const bool is_on_face = z == 0 || y == 0 || z + 1 == cells.size.z || y + 1 == cells.size.y;
      const Index step = is_on_face ? 1 : std::max<Index>(cells.size.x - 1, 1);
      for (Index x = 0; x < cells.size.x; x += step) on_faces += cells(x, y, z) != 0 ? 1 : 0;
    }
  }
  return static_cast<double>(on_faces) * kCellSide * kCellSide > kGrazeMm2;
}

std::vector<Index> CoarseScan::cells_of(const Mask& mask) const {
  return list_set_voxels(host_, shared_image(geometry_, mask.data())).to_vector(host_);
}

VoxelBox CoarseScan::box_around(const Mask& mask) const {
  const Grid<const std::uint8_t> cells{mask.data(), geometry_.size};
  VoxelBox box{cells.size, {}};
  for (Index z = 0; z < cells.size.z; ++z) {
    for (Index y = 0; y < cells.size.y; ++y) {
      const std::uint8_t* row = cells.row(y, z);
      if (std::accumulate(row, row + cells.size.x, std::uint8_t{0}, std::bit_or<std::uint8_t>()) == 0)
        continue;
      const std::string_view text(reinterpret_cast<const char*>(row), cells.size.x);
      box.take_in({{static_cast<Index>(text.find_first_not_of('\0')), y, z},
                   {static_cast<Index>(text.find_last_not_of('\0')) + 1, y + 1, z + 1}});
    }
  }
  return box.end.x == 0 ? VoxelBox{} : box;
}

Image CoarseScan::image_of(const Field& field) const {
  return shared_image(geometry_, field.data());
}

Mask CoarseScan::filled_by(const Image& mask, float share) const {
  const Image shares = to_host(context_, rescale(context_, mask, geometry_).front());
  const auto* values = shares.data<float>();
  return where([&](Index at) { return values[at] > share; });
}

Image CoarseScan::on_grid(const Mask& mask, const Geometry& grid) const {
  const Field side = smoothed(field([&](Index at) { return mask[at] != 0 ? 1 : -1; }), 0.6 * kCellSide);
  return rescale_to_mask(context_, to_device(context_, image_of(side)), grid);
}

Field CoarseScan::smoothed(const Field& field, const Vec3& sigma) const {
  return values_of<float>(gaussian(host_, image_of(field), sigma));
}

Field CoarseScan::without_valleys(Field field) const {
  const Index3& size = geometry_.size;
  const Index3 strides{1, size.x, size.x * size.y};
  const Index cells = count();
  Field next(field.size());
  // The least of the negated maxima is the maximum of the minima.
  for (int pass = 0; pass < 6; ++pass) {
    const Index stride = strides[pass % 3];
    const float sign = pass % 3 == 2 ? -1 : 1;
    for_each([=, from = field.data(), to = next.data()](Index at) {
      to[at] = sign * std::max({from[at], from[at >= stride ? at - stride : at],
                                from[at + stride < cells ? at + stride : at]});
    });
    std::swap(field, next);
  }
  return field;
}

Field CoarseScan::depths(const Mask& mask) const {
  return values_of<float>(distance_transform(host_, shared_image(geometry_, mask.data())));
}

Field CoarseScan::distances(const Mask& mask) const {
  return depths(where([&](Index at) { return mask[at] == 0; }));
}

Mask CoarseScan::eroded(const Mask& mask, double radius) const {
  const Image depths = distance_transform(host_, shared_image(geometry_, mask.data()));
  return where([radius, depth = depths.data<float>()](Index at) { return depth[at] > radius; });
}

/// Only the mask's box is worked on, since distances take longest where there is nothing.
Mask CoarseScan::grown(const Mask& mask, double radius, bool shrinks_again) const {
  const VoxelBox box = box_around(mask);
  Mask result(count(), 0);
  if (box.end.x == 0) return result;
  // The margin may lie outside the scan, so that the gap between an organ and its edge stays open.
  const auto cells = static_cast<Index>(radius / geometry_.finest_spacing()) + 1;
  const Index3 first = box.begin - Index3{cells, cells, cells};
  Geometry part = geometry_;
  part.size = box.size() + Index3{2 * cells, 2 * cells, 2 * cells};
  const Grid<const std::uint8_t> whole{mask.data(), geometry_.size};
  const Grid<const float> inner{nullptr, part.size};
  const auto for_each_shared = [&](const auto& body) {
    parallel_for(host_, part.size.z, 4, [&](Index begin, Index end) {
      for (Index z = begin; z < end; ++z) {
        for (Index y = 0; y < part.size.y; ++y) {
          if (!whole.contains(0, first.y + y, first.z + z)) continue;
          for (Index x = std::max<Index>(-first.x, 0); x < std::min(part.size.x, whole.size.x - first.x); ++x)
            body(inner.offset(x, y, z), whole.offset(first.x + x, first.y + y, first.z + z));
        }
      }
    });
  };
  Mask flags(part.voxel_count(), 1);
  for_each_shared([&](Index here, Index at) { flags[here] = mask[at] == 0 ? 1 : 0; });
  Image distances = distance_transform(host_, shared_image(part, flags.data()));
  if (shrinks_again) {
    CpuLoops{host_}.for_each("", std::ssize(flags),
                             [radius, apart = distances.data<float>(), near = flags.data()](Index at) {
                               near[at] = apart[at] <= radius ? 1 : 0;
                             });
    distances = distance_transform(host_, shared_image(part, flags.data()));
  }
  const float* apart = distances.data<float>();
  for_each_shared(
      [&](Index here, Index at) { result[at] = (apart[here] > radius) == shrinks_again ? 1 : 0; });
  return result;
}

Mask CoarseScan::filled_by_slice(const Mask& mask) const {
  Geometry slice = geometry_;
  slice.size.z = 1;
  Mask result(count());
  parallel_for(host_, geometry_.size.z, 1, [&](Index z, Index) {
    const Index first = z * slice.voxel_count();
    const Image plane = fill_cavities(host_, shared_image(slice, &mask[first]));
    std::copy_n(plane.data<std::uint8_t>(), slice.voxel_count(), &result[first]);
  });
  return result;
}

Mask CoarseScan::filled(const Mask& mask) const {
  return values_of<std::uint8_t>(fill_cavities(host_, shared_image(geometry_, mask.data())));
}

Pieces CoarseScan::pieces(const Mask& mask) const {
  const Components found = label_components(host_, shared_image(geometry_, mask.data()), Connectivity::faces);
  Pieces result{values_of<std::uint32_t>(found.labels), std::vector<double>(found.count + 1)};
  for (auto run = result.numbers.begin(); run != result.numbers.end();) {
    const auto end =
        std::find_if(run, result.numbers.end(), [&](std::uint32_t number) { return number != *run; });
    if (*run != 0) result.volumes[*run] += cell_volume() * static_cast<double>(end - run);
    run = end;
  }
  return result;
}

void CoarseScan::spread(Mask& labels, const Mask& room, int steps) const {
  std::vector<Index> front = cells_of(where([&](Index at) {
    bool has_room = false;
    if (labels[at] != 0)
      beside(at, [&](Index to) { has_room = has_room || (room[to] != 0 && labels[to] == 0); });
    return has_room;
  }));
  for (int step = 0; step < steps && !front.empty(); ++step) {
    for (const Index from : std::exchange(front, {})) {
      beside(from, [&](Index to) {
        if (room[to] == 0 || labels[to] != 0) return;
        labels[to] = labels[from];
        front.push_back(to);
      });
    }
  }
}

}  // namespace tubula::organs
