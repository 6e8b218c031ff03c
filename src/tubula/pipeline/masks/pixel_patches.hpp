#pragma once

#include <algorithm>
#include <vector>

#include "tubula/core/vector.hpp"

namespace tubula {

/// Calls `body(offset)` for a pixel of a picture and the up to eight around it.
template <class Body>
void for_each_pixel_around(const Index3& size, Index at, const Body& body) {
  const Index column = at % size.x;
  const Index row = at / size.x;
  for (Index y = std::max<Index>(row - 1, 0); y < std::min(row + 2, size.y); ++y) {
    for (Index x = std::max<Index>(column - 1, 0); x < std::min(column + 2, size.x); ++x)
      body(y * size.x + x);
  }
}

/// The offsets of each connected patch of the pixels that `belongs` accepts.
template <class Test>
std::vector<std::vector<Index>> pixel_patches(const Index3& size, const Test& belongs) {
  std::vector<std::vector<Index>> patches;
  std::vector<bool> taken(size.x * size.y);
  for (Index seed = 0; seed < size.x * size.y; ++seed) {
    if (!belongs(seed) || taken[seed]) continue;
    std::vector<Index>& patch = patches.emplace_back(1, seed);
    taken[seed] = true;
    for (std::size_t done = 0; done < patch.size(); ++done) {
      for_each_pixel_around(size, patch[done], [&](Index next) {
        if (taken[next] || !belongs(next)) return;
        taken[next] = true;
        patch.push_back(next);
      });
    }
  }
  return patches;
}

}  // namespace tubula
