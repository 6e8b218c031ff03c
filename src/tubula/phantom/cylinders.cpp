#include "tubula/phantom/cylinders.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "tubula/compute/grid.hpp"

namespace tubula {
namespace {

struct Cylinder {
  Index x;
  double height;
  double squared_slope;
  Index half_width;
};

constexpr Index kAxisY = 50;
constexpr std::int16_t kCylinderBackground = -1000;
// The first two squares share a column, which the later one keeps.
constexpr std::array<Cylinder, 4> kCylinders{
    {{15, 200, 10000, 5}, {25, 200, 5000, 5}, {45, 200, 1000, 5}, {65, 250, 500, 10}}};

}  // namespace

Image cylinders_phantom() {
  Image image({.size = {80, 80, 30}}, PixelType::int16);
  const Grid<std::int16_t> grid = write_grid<std::int16_t>(image);
  std::fill_n(grid.data, grid.count(), kCylinderBackground);
  for (const auto& [x, height, squared_slope, half_width] : kCylinders) {
    for (Index dy = -half_width; dy <= half_width; ++dy) {
      for (Index dx = -half_width; dx <= half_width; ++dx) {
        const double value = height - std::sqrt(squared_slope * static_cast<double>(dx * dx + dy * dy));
        for (Index z = 0; z < grid.size.z; ++z)
          grid(x + dx, kAxisY + dy, z) = static_cast<std::int16_t>(value);
      }
    }
  }
  return image;
}

}  // namespace tubula
