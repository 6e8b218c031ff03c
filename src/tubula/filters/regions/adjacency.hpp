#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "tubula/compute/context.hpp"

namespace tubula {

/// Which items of a list lie in the same cell of a grid, or in 26-connected cells.
class Adjacency {
 public:
  /// `cells` holds each item's linear offset into a grid of this size, and must not descend.
  Adjacency(const Context& context, const Index3& size, const std::vector<Index>& cells);

  std::span<const int> of(int item) const {
    return std::span(neighbours_).subspan(starts_[item], starts_[item + 1] - starts_[item]);
  }

 private:
  std::vector<std::size_t> starts_;
  std::vector<int> neighbours_;
};

}  // namespace tubula
