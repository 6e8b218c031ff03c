#include "tubula/filters/regions/claims.hpp"

#include <algorithm>

namespace tubula {

Buffer<std::uint32_t> advance_fronts(const Context& context, Index voxel_count, Index start_count,
                                     Index neighbours, std::uint32_t most_steps,
                                     const std::function<void(const Front&)>& take_step) {
  if (start_count == 0) return {};
  Buffer<std::uint32_t> claims(context, voxel_count, Fill::zeros);
  const Buffer<std::uint32_t> sizes(context, most_steps, Fill::zeros);
  Front front{.size = start_count, .claims = claims.data()};
  for (Buffer<Index> voxels; front.size > 0 && front.step < most_steps; ++front.step) {
    const Buffer<Index> next(context, std::min(neighbours * front.size, voxel_count));
    front.voxels = voxels.data();
    front.next = next.data();
    front.next_size = sizes.data() + front.step;
    take_step(front);
    std::uint32_t size = 0;
    copy_to_host(context, &size, front.next_size, sizeof(size));
    front.size = size;
    voxels = next;
  }
  return claims;
}

}  // namespace tubula
