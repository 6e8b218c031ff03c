#include "tubula/segment/tissue/lung_map.hpp"

#include <algorithm>

#include "tubula/compute/memory.hpp"
#include "tubula/compute/overflow.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/filters/regions/pieces.hpp"

namespace tubula {
namespace {

constexpr struct LungMapParameters {
  double max_cell_mm = 4.5;       ///< Thinner than a chest wall.
  float max_lung_hu = -400;       ///< The usual threshold between lung and tissue.
  float max_air_hu = -970;        ///< Lung is denser.
  float min_scanned_hu = -1100;   ///< Scanners fill the corners around their field with less.
  double min_lung_mm3 = 150'000;  ///< More than all the sinuses hold.
} kLungMap;

enum Cell : std::uint8_t { tissue, lung, outside };

/// Or in it. Scanned voxels are never alike.
bool is_beside_padding(const Grid<const float>& values, const Index3& at) {
  for (Index y = at.y - 1; y <= at.y + 1; ++y) {
    for (Index x = at.x - 2; x <= at.x + 1; ++x) {
      if (!values.contains(x, y, at.z) || !values.contains(x + 1, y, at.z)) continue;
      const float value = values(x, y, at.z);
      if (value < kLungMap.min_scanned_hu || (value < kLungMap.max_air_hu && value == values(x + 1, y, at.z)))
        return true;
    }
  }
  return false;
}

/// Marks the gas of one slice. A crop can cut through lung too, so a sixth of the outside must also be
/// nearly pure air: table and blankets can fill the rest. In three dimensions, the two would meet at the
/// mouth.
void classify_gas(const Grid<const float>& values, const Grid<std::uint8_t>& cells, Index z) {
  std::vector<Index3> piece;
  const auto take = [&](Index x, Index y) {
    if (!values.contains(x, y, z) || cells(x, y, z) != tissue || values(x, y, z) > kLungMap.max_lung_hu)
      return;
    cells(x, y, z) = lung;
    piece.push_back({x, y, z});
  };
  for (Index start = 0; start < values.size.x * values.size.y; ++start) {
    if (values.row(0, z)[start] > kLungMap.max_lung_hu || cells.row(0, z)[start] != tissue) continue;
    piece.clear();
    take(start % values.size.x, start / values.size.x);
    bool is_open = false;
    Index air_votes = 0;
    for (std::size_t next = 0; next < piece.size();) {
      const Index3 at = piece[next++];
      const float value = values(at.x, at.y, z);
      is_open = is_open || at.x == 0 || at.y == 0 || at.x + 1 == values.size.x || at.y + 1 == values.size.y;
      air_votes += is_beside_padding(values, at) ? 0 : value < kLungMap.max_air_hu ? 5 : -1;
      for (const Index step : {-1, 1}) {
        take(at.x + step, at.y);
        take(at.x, at.y + step);
      }
    }
    if (!is_open || air_votes < 0) continue;
    for (const Index3& at : piece) cells(at.x, at.y, z) = outside;
  }
}

}  // namespace

Image classify_cells(const Context& context, const Image& coarse) {
  const Geometry& geometry = coarse.geometry();
  const Context host = host_context(context);
  Image kinds = allocate_image(host, geometry, PixelType::uint8, 1, Fill::zeros);
  Image gas = allocate_image(host, geometry, PixelType::uint8);
  const Grid<std::uint8_t> cells = write_grid<std::uint8_t>(kinds);
  parallel_for(context, geometry.size.z, 1, [&](Index z, Index) {
    classify_gas(read_grid<float>(coarse), cells, z);
    std::transform(cells.row(0, z), cells.row(0, z + 1), write_grid<std::uint8_t>(gas).row(0, z),
                   [](std::uint8_t cell) { return cell == lung ? 1 : 0; });
  });
  // A small crop holds only a part of a lung.
  const double least =
      std::min(kLungMap.min_lung_mm3 / (geometry.spacing.x * geometry.spacing.y * geometry.spacing.z),
               static_cast<double>(cells.count()) / 20);
  const Image lungs = keep_marked_pieces(host, gas, gas, static_cast<int>(least));
  std::transform(
      cells.data, cells.data + cells.count(), lungs.data<std::uint8_t>(), cells.data,
      [](std::uint8_t cell, std::uint8_t kept) -> std::uint8_t { return cell == outside ? cell : kept; });
  return kinds;
}

LungMap::LungMap(const Context& context, Pyramid& scan)
    : cells_(classify_cells(context, to_host(context, scan.no_coarser_than(kLungMap.max_cell_mm)))) {}

LungMap::Surroundings LungMap::around(const Vec3f& place, float radius) const {
  const Grid<const std::uint8_t> cells = read_grid<std::uint8_t>(cells_);
  const Vec3f spacing = cells_.geometry().spacing.as<float>();
  const Index3 centre = (place / spacing).as<Index>();
  unsigned seen = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const auto reach = static_cast<Index>(radius / spacing[axis]) + 2;
    int open_sides = 0;
    for (const Index side : {-1, 1}) {
      unsigned on_side = 0;
      bool leaves_image = false;
      for (const Index step : {Index{0}, Index{1}, reach}) {
        Index3 at = centre;
        at[axis] += side * step;
        leaves_image = !cells.contains(at.x, at.y, at.z);
        if (!leaves_image) on_side |= cells(at.x, at.y, at.z);
      }
      seen |= on_side;
      open_sides += (on_side & outside) != 0 ? 2 : leaves_image ? 1 : 0;
    }
    if (open_sides > 2) return Surroundings::outside;
  }
  return (seen & outside) != 0 ? Surroundings::skin
         : seen == lung        ? Surroundings::lung
                               : Surroundings::tissue;
}

}  // namespace tubula
