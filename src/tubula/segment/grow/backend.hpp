#pragma once

// Both back ends grow in rounds over tiles of 256 words of bits. A visit takes in what touches a tile from
// outside, fills the tile until nothing changes, and wakes the neighbours at whose faces it gained a voxel.

#include <cfloat>
#include <cmath>

#include "tubula/compute/parallel.hpp"
#include "tubula/segment/grow/flood.hpp"

namespace tubula {

inline constexpr int kTileWords = 256;
/// Side `2 * axis` faces the lower indices, and the next side the higher ones.
inline constexpr int kSides = 6;

/// Tiles are 64x32x8 voxels, or 128x128 pixels. Their words are numbered by slots, y fastest, then x and z.
/// A place is a word's x, counted in words, with its y and z.
struct FloodTiles {
  Index3 words;
  Vector3<int> shape;
  Vector3<int> counts;

  explicit FloodTiles(const Index3& size)
      : words{divide_up(size.x, kWordBits), size.y, size.z},
        shape(size.z == 1 ? Vector3<int>{2, 128, 1} : Vector3<int>{1, 32, 8}) {
    for (int axis = 0; axis < 3; ++axis) counts[axis] = static_cast<int>(divide_up(words[axis], shape[axis]));
  }

  constexpr int count() const { return counts.x * counts.y * counts.z; }
  constexpr bool holds(const Index3& place) const {
    return place.x < words.x && place.y < words.y && place.z < words.z;
  }
  constexpr Vector3<int> position(int tile) const {
    return {tile % counts.x, tile / counts.x % counts.y, tile / (counts.x * counts.y)};
  }
  constexpr Index3 first_place(int tile) const { return position(tile).as<Index>() * shape.as<Index>(); }
  constexpr int tile_of(const Index3& voxel) const {
    return static_cast<int>((voxel.z / shape.z * counts.y + voxel.y / shape.y) * counts.x +
                            voxel.x / kWordBits / shape.x);
  }

  constexpr Vector3<int> within_tile(int slot) const {
    return {slot / shape.y % shape.x, slot % shape.y, slot / (shape.x * shape.y)};
  }
  constexpr int slot_step(int side) const {
    return (side % 2 * 2 - 1) * Vector3<int>{shape.y, 1, shape.x * shape.y}[side / 2];
  }
  constexpr bool on_face(const Vector3<int>& within, int side) const {
    return within[side / 2] == (side % 2 == 0 ? 0 : shape[side / 2] - 1);
  }

  /// The tile beyond a side, or -1.
  constexpr int beyond(int tile, int side) const {
    const int axis = side / 2;
    const int step = side % 2 * 2 - 1;
    const int next = position(tile)[axis] + step;
    return next < 0 || next >= counts[axis]
               ? -1
               : tile + step * Vector3<int>{1, counts.x, counts.x * counts.y}[axis];
  }

  /// Calls `wake(tile)` for the tiles that hold a voxel and its neighbours.
  template <class Wake>
  TUBULA_PORTABLE void wake_around(const Index3& voxel, const Wake& wake) const {
    const int tile = tile_of(voxel);
    wake(tile);
    const Vector3<int> extent{shape.x * kWordBits, shape.y, shape.z};
    for (int side = 0; side < kSides; ++side) {
      const int axis = side / 2;
      const bool at_face = (voxel[axis] + side % 2) % extent[axis] == 0;
      if (at_face && beyond(tile, side) >= 0) wake(beyond(tile, side));
    }
  }
};

constexpr Index word_step(const BitGrid& grid, int side) {
  return (side % 2 * 2 - 1) * Index3{1, grid.row_words, grid.slice_words}[side / 2];
}

/// The voxels of a word that those of the word beyond its side touch.
constexpr Word touched_from(int side, Word beyond) {
  return side == 0 ? beyond >> (kWordBits - 1) : side == 1 ? beyond << (kWordBits - 1) : beyond;
}

/// The voxels of a word that touch the word beyond its side.
constexpr Word facing(int side) {
  return touched_from(side, ~Word{0});
}

/// The stretches of `allowed` that hold one of `bits`, which are all allowed.
TUBULA_PORTABLE Word fill_stretches(Word bits, Word allowed) {
  // A carry runs through a stretch of ones.
  const auto upward = [](Word from, Word through) { return from | (((through + from) ^ through) & through); };
#ifdef __CUDA_ARCH__
  return upward(bits, allowed) | __brevll(upward(__brevll(bits), __brevll(allowed)));
#else
  bits = upward(bits, allowed);
  for (int distance = 1; distance < kWordBits; distance *= 2) {
    bits |= allowed & bits >> distance;
    allowed &= allowed >> distance;
  }
  return bits;
#endif
}

/// The voxels of the word at a place that are within reach.
TUBULA_PORTABLE Word within_reach(const Reach& reach, const Index3& place) {
  if (reach.scale.x == 0) return ~Word{0};
  const double y = static_cast<double>(place.y - reach.centre.y) * reach.scale.y;
  const double z = static_cast<double>(place.z - reach.centre.z) * reach.scale.z;
  const double left = fma(-z, z, fma(-y, y, 1.0));
  if (left < 0) return 0;
  const auto half = static_cast<Index>(sqrt(left) / reach.scale.x);
  const auto bits_below = [&](Index x) {
    const Index count = x - place.x * kWordBits;
    return count <= 0 ? 0 : count >= kWordBits ? ~Word{0} : bits_through(static_cast<int>(count) - 1);
  };
  return bits_below(reach.centre.x + half + 1) & ~bits_below(reach.centre.x - half);
}

/// Everything that a back end needs, with the image on its device.
struct FloodJob {
  Admission admission;
  const void* voxels = nullptr;  ///< None for a test of bits.
  PixelType type = PixelType::float32;
  Vec3f per_difference;  ///< Turns central differences into a gradient.
  BitGrid region;
  FloodTiles tiles;
  FloodSeed* seeds = nullptr;  ///< On the host, but in the copy of the job that a kernel gets.
  Index seed_count = 0;
  Index3 first_seed;  ///< Again, which saves an upload if it is the only one.
  std::uint8_t* mask = nullptr;
};

/// The usual types of scans. They are read in place, so that what a region does not reach is free.
constexpr bool is_read_in_place(PixelType type) {
  return type == PixelType::int16 || type == PixelType::int32 || type == PixelType::float32;
}

/// Calls `visitor` with a pointer to the job's voxels.
template <class Visitor>
auto visit_voxels(const FloodJob& job, const Visitor& visitor) {
  if (job.type == PixelType::int16) return visitor(static_cast<const std::int16_t*>(job.voxels));
  if (job.type == PixelType::int32) return visitor(static_cast<const std::int32_t*>(job.voxels));
  return visitor(static_cast<const float*>(job.voxels));
}

/// The measures that pass, both ends included.
struct Passing {
  float low;
  float high;

  constexpr bool holds(float measure) const { return measure >= low && measure <= high; }
};

TUBULA_PORTABLE Passing passing_measures(const Admission& admission, float steepest) {
  if (admission.test != Admission::Test::gradient) return {admission.low, admission.high};
  const auto limit = static_cast<float>(admission.k * admission.k * steepest);
  return {0, limit < FLT_MIN ? -1 : nextafterf(limit, 0)};
}

// They fill in the job's region, its mask if it has one, and its seeds if any fails.
FloodTally flood_cpu(const Context& context, const FloodJob& job);
FloodTally flood_cuda(const Context& context, const FloodJob& job);

using FloodBackend = FloodTally (*)(const Context& context, const FloodJob& job);

/// `flood` with a given back end, by which the benchmark tries others.
Flood flood_by(FloodBackend backend, const Context& context, const Image& image, const Admission& admission,
               const std::vector<Index3>& seeds, Image* mask);

// The CPU's passes over voxels, in SIMD.

/// The largest squared gradient of the job's image.
float steepest_gradient_cpu(const Context& context, const FloodJob& job);

/// Sets a word for each slot of a tile: the voxels whose measure passes.
void test_tile_cpu(const FloodJob& job, const Passing& passing, int tile, Word* admitted);

/// Fills in a seed's value and measure.
void measure_seed_cpu(const FloodJob& job, FloodSeed& seed);

}  // namespace tubula
