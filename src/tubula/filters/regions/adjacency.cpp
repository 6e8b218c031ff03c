#include "tubula/filters/regions/adjacency.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "tubula/compute/grid.hpp"
#include "tubula/compute/parallel.hpp"

namespace tubula {
namespace {

/// The neighbours of some items, one item after another. How many each has goes to `counts`.
std::vector<int> list_neighbours(const Index3& size, const std::vector<Index>& cells, int begin, int end,
                                 std::size_t* counts) {
  const Grid<const char> grid{nullptr, size};
  const int count = static_cast<int>(cells.size());
  // The cells are in order, so one cursor per neighbouring row only ever moves forward.
  std::array<int, 9> cursors{};
  cursors.fill(
      static_cast<int>(std::ranges::lower_bound(cells, cells[begin] - grid.offset(1, 1, 1)) - cells.begin()));
  std::vector<int> neighbours;
  for (int item = begin; item < end; ++item) {
    const Index3 at = grid.voxel(cells[item]);
    const std::size_t before = neighbours.size();
    for (int row = 0; row < 9; ++row) {
      const Index y = at.y + row % 3 - 1;
      const Index z = at.z + row / 3 - 1;
      if (!grid.contains(at.x, y, z)) continue;
      const Index first = grid.offset(std::max<Index>(at.x - 1, 0), y, z);
      const Index last = grid.offset(std::min(at.x + 1, size.x - 1), y, z);
      int& cursor = cursors[row];
      while (cursor < count && cells[cursor] < first) ++cursor;
      for (int other = cursor; other < count && cells[other] <= last; ++other) {
        if (other != item) neighbours.push_back(other);
      }
    }
    counts[item] = neighbours.size() - before;
  }
  return neighbours;
}

}  // namespace

Adjacency::Adjacency(const Context& context, const Index3& size, const std::vector<Index>& cells)
    : starts_(cells.size() + 1) {
  constexpr Index kItemsPerTask = 1024;
  std::vector<std::vector<int>> parts(divide_up(std::ssize(cells), kItemsPerTask));
  parallel_for(context, std::ssize(cells), kItemsPerTask, [&](Index begin, Index end) {
    parts[begin / kItemsPerTask] =
        list_neighbours(size, cells, static_cast<int>(begin), static_cast<int>(end), &starts_[1]);
  });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  neighbours_.reserve(starts_.back());
  for (const std::vector<int>& part : parts) neighbours_.insert(neighbours_.end(), part.begin(), part.end());
}

}  // namespace tubula
