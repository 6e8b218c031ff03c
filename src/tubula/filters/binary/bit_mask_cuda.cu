#include "tubula/compute/cuda/launch.cuh"
#include "tubula/filters/binary/bit_mask.hpp"

namespace tubula {
namespace {

// A warp takes this many words of a row at a time, since narrow loads need many in flight.
constexpr int kWordsAtOnce = 8;
constexpr int kRowsPerBlock = 8;

__global__ void pack_kernel(const std::uint8_t* __restrict__ voxels, BitsFor meaning, BitGrid bits) {
  const Index row = static_cast<Index>(blockIdx.x) * kRowsPerBlock + threadIdx.y;
  if (row >= bits.size.y * bits.size.z) return;
  const std::uint8_t* source = voxels + row * bits.size.x + threadIdx.x;
  Word* target = bits.row(row + row / bits.size.y, 0);
  for (Index x = 0; x < bits.size.x; x += kWordsAtOnce * kWordBits) {
    const int remaining = static_cast<int>(min(bits.size.x - x, Index{kWordsAtOnce * kWordBits}));
    const int lane = static_cast<int>(threadIdx.x);
    std::uint8_t values[2 * kWordsAtOnce];
#pragma unroll
    for (int k = 0; k < 2 * kWordsAtOnce; ++k)
      values[k] = k * kWarp + lane < remaining ? source[x + k * kWarp] : 0;
    Word own = 0;
#pragma unroll
    for (int k = 0; k < kWordsAtOnce; ++k) {
      const Word low = __ballot_sync(~0U, values[2 * k] != 0);
      const Word high = __ballot_sync(~0U, values[2 * k + 1] != 0);
      if (lane == k) own = low | high << kWarp;
    }
    if (lane * kWordBits < remaining) {
      target[x / kWordBits + lane] = with_meaning(own, meaning, remaining - lane * kWordBits);
    }
  }
}

__global__ void unpack_kernel(BitGrid bits, BitsFor meaning, std::uint8_t* __restrict__ voxels) {
  const Index row = static_cast<Index>(blockIdx.x) * kRowsPerBlock + threadIdx.y;
  if (row >= bits.size.y * bits.size.z) return;
  const Word* source = bits.row(row + row / bits.size.y, 0);
  std::uint8_t* target = voxels + row * bits.size.x + threadIdx.x;
  for (Index x = 0; x < bits.size.x; x += kWarp * kWordBits) {
    const Index own_x = x + threadIdx.x * kWordBits;
    const Word own =
        own_x < bits.size.x ? with_meaning(source[own_x / kWordBits], meaning, bits.size.x - own_x) : 0;
    for_each_bit(__ballot_sync(~0U, own != 0), [&](int holder) {
      const Word word = __shfl_sync(~0U, own, holder) >> threadIdx.x;
      if ((word & 1) != 0) target[x + holder * kWordBits] = 1;
      if ((word >> kWarp & 1) != 0) target[x + holder * kWordBits + kWarp] = 1;
    });
  }
}

LaunchShape warp_per_row(const BitGrid& bits) {
  return {static_cast<unsigned>(divide_up(bits.size.y * bits.size.z, kRowsPerBlock)),
          dim3(kWarp, kRowsPerBlock)};
}

}  // namespace

void pack_bits_cuda(const Context& context, const std::uint8_t* voxels, BitsFor meaning,
                    const BitGrid& bits) {
  launch(context, "pack bits", pack_kernel, warp_per_row(bits), voxels, meaning, bits);
}

void unpack_bits_cuda(const Context& context, const BitGrid& bits, BitsFor meaning, std::uint8_t* voxels) {
  launch(context, "unpack bits", unpack_kernel, warp_per_row(bits), bits, meaning, voxels);
}

}  // namespace tubula
