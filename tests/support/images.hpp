#pragma once

#include <vector>

#include "tubula/compute/context.hpp"

namespace tubula::test {

/// A host image whose voxel x, y, z holds `value(x, y, z)`.
template <class T, class Function>
Image make_image(const Geometry& geometry, const Function& value) {
  Image image(geometry, pixel_type_of<T>());
  T* voxel = image.data<T>();
  for (Index z = 0; z < geometry.size.z; ++z) {
    for (Index y = 0; y < geometry.size.y; ++y) {
      for (Index x = 0; x < geometry.size.x; ++x) *voxel++ = static_cast<T>(value(x, y, z));
    }
  }
  return image;
}

/// The values of an image on any device.
template <class T>
std::vector<T> values_of(const Context& context, const Image& image) {
  const Image host = to_host(context, image);
  return {host.data<T>(), host.data<T>() + host.geometry().voxel_count() * host.channels()};
}

}  // namespace tubula::test
