#include "tubula/segment/organs/coarse.hpp"

#include <algorithm>
#include <utility>

#include "tubula/compute/overflow.hpp"
#include "tubula/filters/distance.hpp"
#include "tubula/filters/label.hpp"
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

template <class T>
std::vector<T> values_of(const Image& image) {
  return {image.data<T>(), image.data<T>() + image.geometry().voxel_count()};
}

}  // namespace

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
  Vec3 sum;
  double cells = 0;
  for (Index at = 0; at < count(); ++at) {
    if (mask[at] == 0) continue;
    sum += place(at);
    ++cells;
  }
  return sum / std::max(cells, 1.0);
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
  Field next(field.size());
  // The least of the negated maxima is the maximum of the minima.
  for (int half = 0; half < 2; ++half) {
    for (const Index stride : {Index{1}, size.x, size.x * size.y}) {
      for (Index at = 0; at < count(); ++at)
        next[at] = std::max({field[at], field[at >= stride ? at - stride : at],
                             field[at + stride < std::ssize(field) ? at + stride : at]});
      std::swap(field, next);
    }
    for (float& value : field) value = -value;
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
  const Field depth = depths(mask);
  return where([&](Index at) { return depth[at] > radius; });
}

Mask CoarseScan::dilated(const Mask& mask, double radius) const {
  const Field apart = distances(mask);
  return where([&](Index at) { return apart[at] <= radius; });
}

Mask CoarseScan::closed(const Mask& mask, double radius) const {
  // Without a margin, the gap between an organ and the scan's edge would close too.
  const auto margin = static_cast<Index>(radius / geometry_.finest_spacing()) + 1;
  const Index3& size = geometry_.size;
  Geometry wide = geometry_;
  wide.size = size + Index3{2 * margin, 2 * margin, 2 * margin};
  const auto in_wide = [&](Index at) {
    const Index row = at / size.x;
    return ((row / size.y + margin) * wide.size.y + row % size.y + margin) * wide.size.x + at % size.x +
           margin;
  };
  Mask cells(wide.voxel_count(), 1);
  for (Index at = 0; at < count(); ++at) cells[in_wide(at)] = mask[at] == 0 ? 1 : 0;
  const auto cell_depths = [&] {
    return values_of<float>(distance_transform(host_, shared_image(wide, cells.data())));
  };
  std::ranges::transform(cell_depths(), cells.begin(), [&](float apart) { return apart <= radius; });
  const Field depth = cell_depths();
  return where([&](Index at) { return depth[in_wide(at)] > radius; });
}

Mask CoarseScan::filled_by_slice(const Mask& mask) const {
  Geometry slice = geometry_;
  slice.size.z = 1;
  Mask result;
  for (Index first = 0; first < count(); first += slice.voxel_count()) {
    const Mask plane = values_of<std::uint8_t>(fill_cavities(host_, shared_image(slice, &mask[first])));
    result.insert(result.end(), plane.begin(), plane.end());
  }
  return result;
}

Mask CoarseScan::filled(const Mask& mask) const {
  return values_of<std::uint8_t>(fill_cavities(host_, shared_image(geometry_, mask.data())));
}

Pieces CoarseScan::pieces(const Mask& mask) const {
  const Components found = label_components(host_, shared_image(geometry_, mask.data()), Connectivity::faces);
  Pieces result{values_of<std::uint32_t>(found.labels), std::vector<double>(found.count + 1)};
  for (const std::uint32_t number : result.numbers) result.volumes[number] += cell_volume();
  result.volumes[0] = 0;
  return result;
}

void CoarseScan::spread(Mask& labels, const Mask& room, int steps) const {
  std::vector<Index> front;
  for (Index at = 0; at < count(); ++at) {
    if (labels[at] != 0) front.push_back(at);
  }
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
