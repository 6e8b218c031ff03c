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

std::vector<Image> every_storage_order(const Image& image) {
  const int dimension = image.geometry().dimension();
  std::vector<Image> images;
  std::array<int, 3> source{0, 1, 2};
  do {
    for (int flips = 0; flips < 1 << dimension; ++flips) images.push_back(stored_as(image, source, flips));
  } while (std::next_permutation(source.begin(), source.begin() + dimension));
  return images;
}

}  // namespace tubula::test
