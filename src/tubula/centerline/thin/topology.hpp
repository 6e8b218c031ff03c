#pragma once

#include <cstdint>

#include "tubula/filters/binary/bits.hpp"

namespace tubula {

/// The 3x3x3 voxels around one, which is itself left out. The voxel at x, y, z in 0..2 is bit x + 3y + 9z.
using Neighbours = std::uint32_t;

inline constexpr int kCentreBit = 13;

constexpr int bit_step(int axis) {
  return axis == 0 ? 1 : axis == 1 ? 3 : 9;
}

/// The nine voxels at `place` (0..2) along an axis.
constexpr Neighbours layer(int axis, int place) {
  return (axis == 0 ? 0111111111U : axis == 1 ? 0007007007U : 0000000777U) << place * bit_step(axis);
}

/// Adds every voxel that touches one of `voxels`.
constexpr Neighbours dilated(Neighbours voxels) {
  for (int axis = 0; axis < 3; ++axis) {
    const Neighbours lower = layer(axis, 0) | layer(axis, 1);
    voxels |= (voxels & lower) << bit_step(axis) | (voxels >> bit_step(axis) & lower);
  }
  return voxels;
}

/// Whether the centre voxel can be deleted without a change of topology. It can when the part of its surface
/// that touches set neighbours is in one piece and has the Euler number 1. A 2D image is a single layer here.
TUBULA_PORTABLE bool is_simple(Neighbours set) {
  // Each neighbour stands for a face, edge or corner, which is covered if any voxel around it is set.
  Neighbours covered = set;
  for (int axis = 0; axis < 3; ++axis) {
    const Neighbours middle = covered & layer(axis, 1);
    covered |= middle << bit_step(axis) | middle >> bit_step(axis);
  }
  constexpr Neighbours kFacesAndCorners = 0x5555555U;
  if (count_bits(covered & kFacesAndCorners) - count_bits(covered & ~kFacesAndCorners) != 1) return false;

  Neighbours piece = set & (~set + 1);
  while (piece != set) {
    const Neighbours grown = dilated(piece) & set;
    if (grown == piece) return false;
    piece = grown;
  }
  return true;
}

}  // namespace tubula
