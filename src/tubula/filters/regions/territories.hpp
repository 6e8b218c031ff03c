#pragma once

#include <cstdint>
#include <span>

#include "tubula/compute/context.hpp"

namespace tubula {

struct OwnedVoxel {
  Index offset;
  std::uint32_t owner;
};

/// The voxels of a uint8 mask that are connected to one of `starts`. Each belongs to the nearest start's
/// owner, and the seams between two owners are cleared, so that no piece has two. Both masks are on the
/// context's device.
Image separate_territories(const Context& context, const Image& mask, std::span<const OwnedVoxel> starts);

}  // namespace tubula
