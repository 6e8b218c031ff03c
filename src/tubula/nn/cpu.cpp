// Direct convolution (Georganas and others, SC 2018): a run of pixels times a block of outputs stays in
// registers.

#include "tubula/compute/simd/denormals.hpp"
#include "tubula/nn/layers.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/nn/cpu.cpp"
#include <hwy/foreach_target.h>

#include "tubula/compute/simd/lanes.hpp"

TUBULA_LANES_BEGIN

using nn::kBlock;
using Block = nn::Features<float>::Block;
constexpr int kVectors = kBlock / kLanes;
// Twelve sums, their weights and an input fill AVX2's sixteen registers.
constexpr int kRun = std::max(12 / kVectors, 1);

/// A layer's parameters as floats, with the output channel fastest.
void widen_weights(const std::uint16_t* halves, Index count, Index transposed, float* target) {
  for (Index i = 0; i < count; i += kLanes) {
    const hn::Rebind<hwy::float16_t, LaneTag> narrow;
    store(hn::PromoteTo(LaneTag(), hn::LoadU(narrow, reinterpret_cast<const hwy::float16_t*>(halves + i))),
          target + i);
  }
  for (float* matrix = target; matrix < target + transposed; matrix += kBlock * kBlock) {
    for (int row = 0; row < kBlock; ++row) {
      for (int column = 0; column < row; ++column)
        std::swap(matrix[row * kBlock + column], matrix[column * kBlock + row]);
    }
  }
}

/// `pixel(p)` gives the channels of the run's pixel p.
template <class Pixel>
TUBULA_LANE_FUNCTION void accumulate(const Pixel& pixel, const float* weights, int channels,
                                     Lane (&sums)[kRun][kVectors]) {
#pragma GCC unroll 2
  for (Index channel = 0; channel < channels; ++channel) {
    Lane row[kVectors];
#pragma GCC unroll 16
    for (int v = 0; v < kVectors; ++v) row[v] = load(weights + channel * kBlock + v * kLanes);
#pragma GCC unroll 16
    for (int p = 0; p < kRun; ++p) {
      const Lane value = Splat(pixel(p)[channel]);
#pragma GCC unroll 16
      for (int v = 0; v < kVectors; ++v) sums[p][v] = MulAdd(value, row[v], sums[p][v]);
    }
  }
}

template <bool kAtEdge>
TUBULA_LANE_FUNCTION void convolve_run(const nn::Layer& layer, const float* weights, const float* biases,
                                       const nn::Features<float>& source, int x, int y, int z,
                                       Block* target) {
  static constexpr Block kOutside{};
  Lane sums[kRun][kVectors];
#pragma GCC unroll 16
  for (int p = 0; p < kRun; ++p) {
#pragma GCC unroll 16
    for (int v = 0; v < kVectors; ++v) sums[p][v] = load(biases + v * kLanes);
  }
  const int reach = layer.side / 2;
  for (int block = 0; block < source.blocks; ++block) {
    const int channels = std::min(layer.inputs - block * kBlock, kBlock);
    for (int slice = z - layer.depth / 2; slice <= z + layer.depth / 2; ++slice) {
      for (int row = y - reach; row <= y + reach; ++row, weights += layer.side * kBlock * kBlock) {
        if (slice < 0 || slice >= source.depth || row < 0 || row >= source.height) continue;
        const Block* pixels = source.row(row, slice, block);
        for (int tap = 0; tap < layer.side; ++tap) {
          const int left = x + tap - reach;
          const auto pixel = [&](int p) TUBULA_LANE_LAMBDA {
            return kAtEdge && (left + p < 0 || left + p >= source.width) ? kOutside.values
                                                                         : pixels[Index{left} + p].values;
          };
          accumulate(pixel, weights + tap * kBlock * kBlock, channels, sums);
        }
      }
    }
  }
  const Lane least = Splat(layer.is_rectified ? 0 : -INFINITY);
#pragma GCC unroll 16
  for (int p = 0; p < kRun; ++p) {
    if (kAtEdge && x + p >= source.width) continue;
#pragma GCC unroll 16
    for (int v = 0; v < kVectors; ++v) store(Max(sums[p][v], least), target[x + p].values + v * kLanes);
  }
}

void convolve_row(const nn::Layer& layer, const float* parameters, const nn::Features<float>& source, int y,
                  int z, const nn::Features<float>& target) {
  for (int block = 0; block < target.blocks; ++block) {
    const float* weights = parameters + Index{block} * source.blocks * layer.taps() * kBlock * kBlock;
    const float* biases = parameters + (layer.biases - layer.weights) + block * kBlock;
    Block* row = target.row(y, z, block);
    for (int x = 0; x < source.width; x += kRun) {
      if (x > 0 && x + kRun < source.width) {
        convolve_run<false>(layer, weights, biases, source, x, y, z, row);
      } else {
        convolve_run<true>(layer, weights, biases, source, x, y, z, row);
      }
    }
  }
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(widen_weights);
HWY_EXPORT(convolve_row);

namespace nn {
namespace {

struct CpuEngine {
  using Value = float;
  const Context& context;
  const Pass& pass;
  mutable double layers_done = 0;

  template <class Body>
  void for_each(const Features<float>& places, const Body& body) const {
    parallel_for(context, places.rows(), divide_up(4096, places.width), [&](Index begin, Index end) {
      const Body local = body;
      for (Index row = begin; row < end; ++row) {
        const auto y = static_cast<int>(row % places.height);
        const auto z = static_cast<int>(row / places.height);
        for (int block = 0; block < places.blocks; ++block) {
          for (int x = 0; x < places.width; ++x) local(x, y, z, block);
        }
      }
    });
  }

  void convolve(const Layer& layer, const Features<float>& source, const Features<float>& target) const {
    const Index weights = layer.biases - layer.weights;
    const Buffer<float> parameters(context, weights + target.blocks * kBlock);
    HWY_DYNAMIC_DISPATCH(widen_weights)
    (&pass.network.parameters[layer.weights], parameters.size(), weights, parameters.data());
    parallel_for(context, target.rows(), divide_up(Index{1} << 22, weights * target.width),
                 [&](Index begin, Index end) {
                   const FlushDenormals flush;
                   for (Index row = begin; row < end; ++row) {
                     HWY_DYNAMIC_DISPATCH(convolve_row)
                     (layer, parameters.data(), source, static_cast<int>(row % target.height),
                      static_cast<int>(row / target.height), target);
                   }
                 });
    pass.report(++layers_done / (4 * static_cast<double>(pass.network.levels.size())));
  }
};

}  // namespace

void run_cpu(const Context& context, const Pass& pass) {
  const CpuEngine engine{context, pass};
  Layers(context, engine, pass).run();
}

}  // namespace nn
}  // namespace tubula
#endif
