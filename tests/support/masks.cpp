#include "support/masks.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <random>

#include "support/images.hpp"
#include "tubula/compute/grid.hpp"

namespace tubula::test {
namespace {

/// Axis k becomes the old axis `source[k]`, reversed if bit k of `flips` is set.
Image stored_as(const Image& image, const std::array<int, 3>& source, int flips) {
  const Geometry& old = image.geometry();
  Geometry geometry = old;
  for (int axis = 0; axis < 3; ++axis) {
    geometry.size[axis] = old.size[source[axis]];
    geometry.spacing[axis] = old.spacing[source[axis]];
    geometry.direction[axis] = old.direction[source[axis]] * ((flips >> axis & 1) != 0 ? -1.0 : 1.0);
  }
  const auto old_voxel = [&](const Index3& voxel) {
    Index3 result;
    for (int axis = 0; axis < 3; ++axis) {
      result[source[axis]] = (flips >> axis & 1) != 0 ? geometry.size[axis] - 1 - voxel[axis] : voxel[axis];
    }
    return result;
  };
  geometry.origin = old.index_to_world(old_voxel({}).as<double>());

  Image result(geometry, image.type(), image.channels());
  const std::size_t width = size_in_bytes(image.type()) * image.channels();
  const Grid<char> from{nullptr, old.size};
  const Grid<char> to{nullptr, geometry.size};
  for (Index offset = 0; offset < to.count(); ++offset) {
    const Index3 voxel = old_voxel(to.voxel(offset));
    std::memcpy(static_cast<char*>(result.bytes()) + offset * width,
                static_cast<const char*>(image.bytes()) + from.offset(voxel.x, voxel.y, voxel.z) * width,
                width);
  }
  return result;
}

}  // namespace

Image random_mask(const Geometry& geometry, double chance, unsigned seed) {
  std::mt19937 random(seed);
  std::bernoulli_distribution is_set(chance);
  return make_image<std::uint8_t>(
      geometry, [&](Index, Index, Index) { return is_set(random) ? 1 + random() % 255 : 0; });
}

std::vector<Index3> neighbour_steps(Connectivity connectivity) {
  std::vector<Index3> steps;
  for (Index k = 0; k < 27; ++k) {
    const Index3 step{k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1};
    if (dot(step, step) == 1 || (dot(step, step) > 1 && connectivity == Connectivity::full))
      steps.push_back(step);
  }
  return steps;
}

std::vector<std::uint32_t> flood_labels(const Image& mask, Connectivity connectivity) {
  const Grid<const std::uint8_t> grid = read_grid<std::uint8_t>(mask);
  const std::vector<Index3> steps = neighbour_steps(connectivity);
  std::vector<std::uint32_t> labels(grid.count());
  std::uint32_t count = 0;
  for (Index seed = 0; seed < grid.count(); ++seed) {
    if (grid.data[seed] == 0 || labels[seed] != 0) continue;
    labels[seed] = ++count;
    for (std::vector<Index3> open{grid.voxel(seed)}; !open.empty();) {
      const Index3 voxel = open.back();
      open.pop_back();
      for (const Index3& step : steps) {
        const auto [x, y, z] = voxel + step;
        if (!grid.contains(x, y, z) || grid(x, y, z) == 0 || labels[grid.offset(x, y, z)] != 0) continue;
        labels[grid.offset(x, y, z)] = count;
        open.push_back({x, y, z});
      }
    }
  }
  return labels;
}

Image framed_background(const Image& mask) {
  const Grid<const std::uint8_t> grid = read_grid<std::uint8_t>(mask);
  const Index depth = mask.geometry().dimension() - 2;
  return make_image<std::uint8_t>(
      {.size = grid.size + Index3{2, 2, 2 * depth}}, [&](Index x, Index y, Index z) {
        return !grid.contains(x - 1, y - 1, z - depth) || grid(x - 1, y - 1, z - depth) == 0;
      });
}

Index euler_number(const Image& mask) {
  const Grid<const std::uint8_t> voxels = read_grid<std::uint8_t>(mask);
  Image cell_image({.size = voxels.size * Index{2} + Index3{1, 1, 1}}, PixelType::uint8);
  const Grid<std::uint8_t> cells = write_grid<std::uint8_t>(cell_image);
  Index sum = 0;
  for (Index offset = 0; offset < voxels.count(); ++offset) {
    for (Index k = 0; k < 27 && voxels.data[offset] != 0; ++k) {
      const auto [x, y, z] = voxels.voxel(offset) * Index{2} + Index3{k % 3, k / 3 % 3, k / 9};
      if (cells(x, y, z) == 0) sum += (x + y + z) % 2 == 0 ? 1 : -1;
      cells(x, y, z) = 1;
    }
  }
  return sum;
}

std::array<Index, 3> betti_numbers(const Image& mask) {
  const Index pieces = std::ranges::max(flood_labels(mask, Connectivity::full));
  const Index gaps = std::ranges::max(flood_labels(framed_background(mask), Connectivity::faces));
  const Index cavities = mask.geometry().dimension() == 3 ? gaps - 1 : 0;
  return {pieces, pieces + cavities - euler_number(mask), cavities};
}

int storage_order_count(const Image& image) {
  return image.geometry().dimension() == 3 ? 48 : 8;
}

Image stored_in_order(const Image& image, int order) {
  const int dimension = image.geometry().dimension();
  std::array<int, 3> source{0, 1, 2};
  for (int k = 0; k < order >> dimension; ++k)
    std::next_permutation(source.begin(), source.begin() + dimension);
  return stored_as(image, source, order % (1 << dimension));
}

std::vector<Image> every_storage_order(const Image& image) {
  std::vector<Image> images(storage_order_count(image));
  for (int order = 0; order < std::ssize(images); ++order) images[order] = stored_in_order(image, order);
  return images;
}

}  // namespace tubula::test
