#pragma once

#include <algorithm>
#include <array>

#include "tubula/core/geometry.hpp"
#include "tubula/core/image.hpp"

namespace tubula {

/// The voxels from `begin` up to, but not including, `end`.
struct VoxelBox {
  Index3 begin;
  Index3 end;

  constexpr Index3 size() const { return end - begin; }
  constexpr bool contains(const Index3& voxel) const {
    return voxel.x >= begin.x && voxel.y >= begin.y && voxel.z >= begin.z && voxel.x < end.x &&
           voxel.y < end.y && voxel.z < end.z;
  }
  constexpr void take_in(const VoxelBox& other) {
    for (int axis = 0; axis < 3; ++axis) {
      if (other.begin[axis] < begin[axis]) begin[axis] = other.begin[axis];
      if (other.end[axis] > end[axis]) end[axis] = other.end[axis];
    }
  }
};

/// The voxels of a one-channel image as kernels see them, on either device. It owns nothing.
template <class T>
struct Grid {
  T* data = nullptr;
  Index3 size;

  constexpr Index count() const { return size.x * size.y * size.z; }
  constexpr Index offset(Index x, Index y, Index z) const { return (z * size.y + y) * size.x + x; }
  constexpr Index3 voxel(Index offset) const {
    return {offset % size.x, offset / size.x % size.y, offset / (size.x * size.y)};
  }
  constexpr bool contains(Index x, Index y, Index z) const {
    return x >= 0 && y >= 0 && z >= 0 && x < size.x && y < size.y && z < size.z;
  }
  constexpr T* row(Index y, Index z) const { return data + offset(0, y, z); }
  constexpr T& operator()(Index x, Index y, Index z) const { return data[offset(x, y, z)]; }
};

/// Of all channels.
inline Index bytes_per_voxel(const Image& image) {
  return static_cast<Index>(size_in_bytes(image.type())) * image.channels();
}

template <class T>
Grid<const T> read_grid(const Image& image) {
  return {image.data<T>(), image.geometry().size};
}

template <class T>
Grid<T> write_grid(Image& image) {
  return {image.data<T>(), image.geometry().size};
}

/// The length of the image's second longest side: how wide a tube it has room for.
inline double breadth(const Geometry& geometry) {
  const Vec3 extent = geometry.size.as<double>() * geometry.spacing;
  std::array sides{extent.x, extent.y, geometry.dimension() == 3 ? extent.z : 0};
  std::ranges::sort(sides);
  return sides[1];
}

}  // namespace tubula
