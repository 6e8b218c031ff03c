#include "tubula/segment/organs/coarse.hpp"

#include <algorithm>
#include <utility>

#include "tubula/compute/overflow.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/filters/distance.hpp"
#include "tubula/filters/label.hpp"
#include "tubula/filters/regions/pieces.hpp"
#include "tubula/filters/resample/box.hpp"
#include "tubula/filters/resample/rescale.hpp"
#include "tubula/filters/resample/sampler.hpp"
#include "tubula/filters/smooth/gaussian.hpp"
#include "tubula/segment/organs/ball.hpp"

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

Image CoarseScan::grown(const Image& mask, double radius, BitsFor growing) const {
  const BitMask bits = dilated_by_ball(host_, pack_bits(host_, mask, growing), geometry_.spacing, radius);
  return unpack_bits(host_, bits, mask.geometry(), growing);
}

Mask CoarseScan::eroded(const Mask& mask, double radius) const {
  return values_of<std::uint8_t>(grown(shared_image(geometry_, mask.data()), radius, BitsFor::unset_voxels));
}

Mask CoarseScan::dilated(const Mask& mask, double radius) const {
  return values_of<std::uint8_t>(grown(shared_image(geometry_, mask.data()), radius, BitsFor::set_voxels));
}

Mask CoarseScan::closed(const Mask& mask, double radius) const {
  // With room around the scan, the gap between an organ and its edge stays open.
  const Index3 margin = Index3{1, 1, 1} * (static_cast<Index>(radius / geometry_.finest_spacing()) + 1);
  Image padded =
      allocate_image(host_, {.size = geometry_.size + margin + margin}, PixelType::uint8, 1, Fill::zeros);
  paste(shared_image(geometry_, mask.data()), margin, padded);
  padded = grown(grown(padded, radius, BitsFor::set_voxels), radius, BitsFor::unset_voxels);
  return values_of<std::uint8_t>(crop(padded, margin, margin + geometry_.size));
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
