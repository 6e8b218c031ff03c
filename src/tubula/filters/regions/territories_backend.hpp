#pragma once

#include <cstdint>

#include "tubula/compute/grid.hpp"
#include "tubula/filters/regions/claims.hpp"
#include "tubula/filters/regions/territories.hpp"

namespace tubula {

/// One step of all owners' fronts. In step 0 the front is the starts.
struct TerritoryStep {
  Grid<const std::uint8_t> mask;
  std::uint8_t* kept;
  const OwnedVoxel* starts;
  Front front;

  TUBULA_PORTABLE void operator()(Index item) const {
    if (front.step == 0) {
      if (mask.data[starts[item].offset] != 0) front.claim(starts[item].offset, starts[item].owner);
      return;
    }
    const Index offset = front.voxels[item];
    const Index3 at = mask.voxel(offset);
    const std::uint32_t owner = front.owner_of(offset);
    Index free[26];
    int count = 0;
    for (Index z = at.z > 0 ? -1 : 0; z <= (at.z + 1 < mask.size.z ? 1 : 0); ++z) {
      for (Index y = at.y > 0 ? -1 : 0; y <= (at.y + 1 < mask.size.y ? 1 : 0); ++y) {
        for (Index x = at.x > 0 ? -1 : 0; x <= (at.x + 1 < mask.size.x ? 1 : 0); ++x) {
          const Index other = offset + mask.offset(x, y, z);
          if (mask.data[other] == 0) continue;
          if (!front.is_settled(other)) {
            free[count++] = other;
          } else if (front.step > 1 && front.owner_of(other) != owner) {
            return;
          }
        }
      }
    }
    kept[offset] = 1;
    for (int i = 0; i < count; ++i) front.claim(free[i], owner);
  }
};

void spread_cuda(const Context& context, const TerritoryStep& step);

}  // namespace tubula
