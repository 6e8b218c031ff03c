#include <cstdint>

#include "tubula/compute/cuda/launch.cuh"
#include "tubula/filters/binary/holes_backend.hpp"

namespace tubula {
namespace {

constexpr int kHoleWords = 128;

/// A thread finds the candidates of a word. They are few and uneven, so the block queues them and shares them
/// out.
__global__ void __launch_bounds__(kHoleWords) holes_kernel(HoleSearch search, BitGrid filled) {
  __shared__ std::uint16_t queue[kHoleWords * kWordBits];
  __shared__ Word set[kHoleWords];
  __shared__ int counts[3];
  const int thread = static_cast<int>(threadIdx.x);
  const Index first = Index{blockIdx.x} * kHoleWords;
  const bool has_word = first + thread < filled.word_count();
  const HoleSearch::Candidates candidates =
      has_word ? search.candidates_in(first + thread) : HoleSearch::Candidates{};
  set[thread] = has_word ? search.bits.words[first + thread] : 0;
  if (thread < 3) counts[thread] = 0;
  __syncthreads();
  for (int normal = 0; normal < 3; ++normal) {
    const Word open = candidates.across[normal] & ~set[thread];
    int place = open != 0 ? atomicAdd(&counts[normal], count_bits(open)) : 0;
    for_each_bit(open,
                 [&](int bit) { queue[place++] = static_cast<std::uint16_t>(thread * kWordBits + bit); });
    __syncthreads();
    for (int i = thread; i < counts[normal]; i += kHoleWords) {
      const int word = queue[i] / kWordBits;
      const int bit = queue[i] % kWordBits;
      if (search.is_hole_across(filled.first_voxel(first + word) + Index3{bit, 0, 0}, normal))
        atomic_set(set[word], Word{1} << bit);
    }
    __syncthreads();
  }
  if (has_word) filled.words[first + thread] = set[thread];
}

}  // namespace

void set_holes_cuda(const Context& context, const HoleSearch& search, const BitGrid& filled) {
  launch(context, "fill holes", holes_kernel,
         {static_cast<unsigned>(divide_up(filled.word_count(), kHoleWords)), kHoleWords}, search, filled);
}

}  // namespace tubula
