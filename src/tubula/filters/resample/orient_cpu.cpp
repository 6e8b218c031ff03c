#include <algorithm>
#include <cstring>

#include "tubula/compute/parallel.hpp"
#include "tubula/filters/resample/orient_backend.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/filters/resample/orient_cpu.cpp"
#include <hwy/foreach_target.h>

#include "tubula/compute/simd/lanes.hpp"

TUBULA_LANES_BEGIN

constexpr Index kTile = 64;

template <class T>
using SquareTag = hn::CappedTag<T, 16 / sizeof(T)>;

/// The compiler turns each of these loops into this target's vector code.
template <class T>
TUBULA_LANE_FUNCTION void copy_voxels(const T* HWY_RESTRICT source, Index step, Index count, int channels,
                                      T* HWY_RESTRICT target) {
  if (step == 1) {
    std::memcpy(target, source, count * channels * sizeof(T));
  } else if (channels == 1 && step == -1) {
    for (Index i = 0; i < count; ++i) target[i] = source[-i];
  } else if (channels == 1) {
    for (Index i = 0; i < count; ++i) target[i] = source[i * step];
  } else {
    for (Index i = 0; i < count; ++i)
      std::copy_n(source + i * step * channels, channels, target + i * channels);
  }
}

/// Turns a square of one 16-byte vector a side, by rounds of interleaving.
template <class T>
TUBULA_LANE_FUNCTION void transpose_square(const T* tile, T* target, [[maybe_unused]] Index target_row) {
#if HWY_TARGET == HWY_SCALAR
  *target = *tile;
#else
  const SquareTag<T> tag;
  constexpr int kSide = hn::MaxLanes(SquareTag<T>());
  hn::Vec<SquareTag<T>> lines[kSide];
  hn::Vec<SquareTag<T>> mixed[kSide];
  for (int k = 0; k < kSide; ++k) lines[k] = hn::LoadU(tag, tile + k * kTile);
  for (int done = 1; done < kSide; done *= 2) {
    for (int k = 0; k < kSide / 2; ++k) {
      mixed[2 * k] = hn::InterleaveLower(tag, lines[k], lines[k + kSide / 2]);
      mixed[2 * k + 1] = hn::InterleaveUpper(tag, lines[k], lines[k + kSide / 2]);
    }
    std::copy_n(mixed, kSide, lines);
  }
  for (int k = 0; k < kSide; ++k) hn::StoreU(lines[k], tag, target + k * target_row);
#endif
}

template <class T>
void transpose_tile(const T* tile, Index rows, Index columns, T* target, Index target_row) {
  constexpr Index kSide = hn::MaxLanes(SquareTag<T>());
  for (Index row = 0; row < rows; row += kSide) {
    Index column = 0;
    for (; row + kSide <= rows && column + kSide <= columns; column += kSide) {
      transpose_square(tile + column * kTile + row, target + row * target_row + column, target_row);
    }
    for (Index rest = row; column < columns && rest < std::min(rows, row + kSide); ++rest) {
      copy_voxels(tile + column * kTile + rest, kTile, columns - column, 1,
                  target + rest * target_row + column);
    }
  }
}

/// Copies up to kTile whole rows of the target.
template <class T>
void copy_band(const T* source, const Reordering& plan, Index band, T* target) {
  const Index bands = divide_up(plan.size[plan.tile_axis], kTile);
  Index3 corner;
  corner[plan.tile_axis] = band % bands * kTile;
  corner[plan.stack_axis()] = band / bands;
  const Index rows = std::min(kTile, plan.size[plan.tile_axis] - corner[plan.tile_axis]);
  const Index source_row = plan.step[plan.tile_axis] * plan.channels;
  const Index target_row = plan.target_step()[plan.tile_axis] * plan.channels;
  source += (plan.first + dot(corner, plan.step)) * plan.channels;
  target += dot(corner, plan.target_step()) * plan.channels;

  if (plan.channels > 1 || std::abs(plan.step.x) == 1) {
    for (Index row = 0; row < rows; ++row) {
      copy_voxels(source + row * source_row, plan.step.x, plan.size.x, plan.channels,
                  target + row * target_row);
    }
    return;
  }
  // Rows a power of two apart would evict each other from the cache, so they are read once, into a tile.
  T tile[kTile * kTile];
  for (Index x = 0; x < plan.size.x; x += kTile) {
    const Index columns = std::min(kTile, plan.size.x - x);
    for (Index column = 0; column < columns; ++column) {
      copy_voxels(source + (x + column) * plan.step.x, source_row, rows, 1, tile + column * kTile);
    }
    transpose_tile(tile, rows, columns, target + x, target_row);
  }
}

void copy_bands(const Context& context, const Image& source, const Reordering& plan, Image& target) {
  const Index bands = divide_up(plan.size[plan.tile_axis], kTile) * plan.size[plan.stack_axis()];
  visit_pixel_width(source.type(), [&](auto pixel) {
    using T = decltype(pixel);
    parallel_for(context, bands, divide_up(Index{1} << 13, plan.size.x), [&](Index begin, Index end) {
      for (Index band = begin; band < end; ++band) {
        copy_band(static_cast<const T*>(source.bytes()), plan, band, static_cast<T*>(target.bytes()));
      }
    });
  });
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(copy_bands);

void reorder_cpu(const Context& context, const Image& source, const Reordering& plan, Image& target) {
  HWY_DYNAMIC_DISPATCH(copy_bands)(context, source, plan, target);
}

}  // namespace tubula
#endif
