#include "tubula/filters/adjacency.hpp"

#include <algorithm>
#include <array>

#include "tubula/compute/grid.hpp"

namespace tubula {

Adjacency::Adjacency(const Index3& size, const std::vector<Index>& cells) {
  const Grid<const char> grid{nullptr, size};
  const int count = static_cast<int>(cells.size());
  // The cells are in order, so one cursor per neighbouring row only ever moves forward.
  std::array<int, 9> cursors{};
  for (int item = 0; item < count; ++item) {
    const Index3 at = grid.voxel(cells[item]);
    for (int row = 0; row < 9; ++row) {
      const Index y = at.y + row % 3 - 1;
      const Index z = at.z + row / 3 - 1;
      if (!grid.contains(at.x, y, z)) continue;
      const Index first = grid.offset(std::max<Index>(at.x - 1, 0), y, z);
      const Index last = grid.offset(std::min(at.x + 1, size.x - 1), y, z);
      int& cursor = cursors[row];
      while (cursor < count && cells[cursor] < first) ++cursor;
      for (int other = cursor; other < count && cells[other] <= last; ++other) {
        if (other != item) neighbours_.push_back(other);
      }
    }
    starts_.push_back(neighbours_.size());
  }
}

}  // namespace tubula
