#pragma once

#include <cstdint>

#include "tubula/compute/context.hpp"

namespace tubula {

/// Target voxel v is the source voxel at the offset `first + dot(v, step)`.
struct Reordering {
  Index3 size;  ///< Of the target.
  Index first = 0;
  Index3 step;
  /// Tiles span x and this axis of the target, so that both images are walked along their rows.
  int tile_axis = 1;
  int channels = 1;

  constexpr int stack_axis() const { return 3 - tile_axis; }
  constexpr Index3 target_step() const { return {1, size.x, size.x * size.y}; }
};

/// Calls `visitor` with a zero of the unsigned type that is as wide as `type`.
template <class Visitor>
void visit_pixel_width(PixelType type, const Visitor& visitor) {
  switch (size_in_bytes(type)) {
    case 1:
      return visitor(std::uint8_t{});
    case 2:
      return visitor(std::uint16_t{});
    case 4:
      return visitor(std::uint32_t{});
    default:
      return visitor(std::uint64_t{});
  }
}

void reorder_cpu(const Context& context, const Image& source, const Reordering& plan, Image& target);
void reorder_cuda(const Context& context, const Image& source, const Reordering& plan, Image& target);

}  // namespace tubula
