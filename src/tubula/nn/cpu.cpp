// Direct convolution (Georganas and others, SC 2018): a run of pixels times a block of outputs stays in
// registers. Where it can, it works in squares of 4 by 4, with a quarter of the products (Lavin and Gray,
// CVPR 2016).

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
  for (int k = 0; k < kRun * kVectors; ++k)
    sums[k / kVectors][k % kVectors] = load(biases + k % kVectors * kLanes);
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

constexpr int kWindow = nn::kSquare + 2;
constexpr int kWindowCells = kWindow * kWindow;

// Winograd's three transforms along one axis, each in place on values that are `step` apart.

TUBULA_LANE_FUNCTION void transform_weights(Lane* g, int step) {
  const Lane first = g[0];
  const Lane middle = g[step];
  const Lane last = g[2 * step];
  const Lane even = first * Splat(1.0F / 24) + last * Splat(1.0F / 6);
  g[0] = first * Splat(0.25F);
  g[step] = (first + last + middle) * Splat(-1.0F / 6);
  g[2 * step] = (first + last - middle) * Splat(-1.0F / 6);
  g[3 * step] = even + middle * Splat(1.0F / 12);
  g[4 * step] = even - middle * Splat(1.0F / 12);
  g[5 * step] = last;
}

TUBULA_LANE_FUNCTION void transform_inputs(Lane* d, int step) {
  const Lane near_even = MulAdd(Splat(-4), d[2 * step], d[4 * step]);
  const Lane near_odd = MulAdd(Splat(-4), d[step], d[3 * step]);
  const Lane far_even = d[4 * step] - d[2 * step];
  const Lane far_odd = d[3 * step] - d[step];
  d[0] = MulAdd(Splat(4), d[0], MulAdd(Splat(-5), d[2 * step], d[4 * step]));
  d[5 * step] = MulAdd(Splat(4), d[step], MulAdd(Splat(-5), d[3 * step], d[5 * step]));
  d[step] = near_even + near_odd;
  d[2 * step] = near_even - near_odd;
  d[3 * step] = MulAdd(Splat(2), far_odd, far_even);
  d[4 * step] = MulAdd(Splat(-2), far_odd, far_even);
}

TUBULA_LANE_FUNCTION void transform_outputs(Lane* m, int step) {
  const Lane near_sum = m[step] + m[2 * step];
  const Lane near_difference = m[step] - m[2 * step];
  const Lane far_sum = m[3 * step] + m[4 * step];
  const Lane far_difference = m[3 * step] - m[4 * step];
  m[0] = m[0] + near_sum + far_sum;
  m[step] = MulAdd(Splat(2), far_difference, near_difference);
  m[2 * step] = MulAdd(Splat(4), far_sum, near_sum);
  m[3 * step] = MulAdd(Splat(8), far_difference, near_difference) + m[5 * step];
}

/// From the nine matrices of each pair of blocks to one for each cell of a window.
void square_weights(const float* weights, Index pairs, float* target) {
  constexpr int kMatrix = kBlock * kBlock;
  for (Index pair = 0; pair < pairs; ++pair, weights += 9 * kMatrix, target += kWindowCells * kMatrix) {
    for (int at = 0; at < kMatrix; at += kLanes) {
      Lane cells[kWindowCells];
      for (int tap = 0; tap < 9; ++tap)
        cells[tap / 3 * kWindow + tap % 3] = load(weights + tap * kMatrix + at);
      for (int row = 0; row < 3; ++row) transform_weights(cells + row * kWindow, 1);
      for (int column = 0; column < kWindow; ++column) transform_weights(cells + column, kWindow);
      for (int cell = 0; cell < kWindowCells; ++cell) store(cells[cell], target + cell * kMatrix + at);
    }
  }
}

/// The transformed window around the square at `left` and `top`. Its cells lie `kRun` apart in `target`.
void open_window(const nn::Features<float>& source, int block, int left, int top, Block* target) {
  static constexpr Block kOutside{};
  for (int at = 0; at < kBlock; at += kLanes) {
    Lane cells[kWindowCells];
    for (int j = 0; j < kWindow; ++j) {
      const int y = top + j - 1;
      const Block* row = y < 0 || y >= source.height ? nullptr : source.row(y, 0, block);
#pragma GCC unroll 6
      for (int i = 0; i < kWindow; ++i) {
        const int x = left + i - 1;
        cells[j * kWindow + i] =
            load((row == nullptr || x < 0 || x >= source.width ? kOutside : row[x]).values + at);
      }
      transform_inputs(cells + j * kWindow, 1);
    }
    for (int i = 0; i < kWindow; ++i) {
      transform_inputs(cells + i, kWindow);
#pragma GCC unroll 6
      for (int j = 0; j < kWindow; ++j)
        store(cells[j * kWindow + i], target[(j * kWindow + i) * kRun].values + at);
    }
  }
}

void close_window(const Block* products, const float* biases, int block, int left, int top,
                  const nn::Features<float>& target) {
  for (int at = 0; at < kBlock; at += kLanes) {
    Lane cells[kWindowCells];
    for (int i = 0; i < kWindow; ++i) {
#pragma GCC unroll 6
      for (int j = 0; j < kWindow; ++j)
        cells[j * kWindow + i] = load(products[(j * kWindow + i) * kRun].values + at);
      transform_outputs(cells + i, kWindow);
    }
    for (int j = 0; j < nn::kSquare; ++j) {
      transform_outputs(cells + j * kWindow, 1);
      Block* row = target.row(top + j, 0, block) + left;
#pragma GCC unroll 4
      for (int i = 0; i < nn::kSquare; ++i)
        store(Max(cells[j * kWindow + i] + load(biases + at), Splat(0)), row[i].values + at);
    }
  }
}

/// The rectified layer on rows of squares. The sides are multiples of theirs.
void convolve_squares(const nn::Layer& layer, const float* weights, const float* biases,
                      const nn::Features<float>& source, int first_row, int end_row,
                      const nn::Features<float>& target) {
  constexpr int kCellsOfRun = kWindowCells * kRun;
  const int across = source.width / nn::kSquare;
  std::vector<Block> windows((source.blocks + 1) * kCellsOfRun);
  Block* products = &windows[source.blocks * kCellsOfRun];
  for (int first = first_row * across; first < end_row * across; first += kRun) {
    const int count = std::min(kRun, end_row * across - first);
    const auto left = [&](int p) { return (first + p) % across * nn::kSquare; };
    const auto top = [&](int p) { return (first + p) / across * nn::kSquare; };
    for (int block = 0; block < source.blocks; ++block) {
      for (int p = 0; p < count; ++p)
        open_window(source, block, left(p), top(p), &windows[block * kCellsOfRun + p]);
    }
    for (int out = 0; out < target.blocks; ++out) {
      for (int cell = 0; cell < kWindowCells; ++cell) {
        Lane sums[kRun][kVectors];
#pragma GCC unroll 16
        for (int k = 0; k < kRun * kVectors; ++k) sums[k / kVectors][k % kVectors] = Splat(0);
        for (int block = 0; block < source.blocks; ++block) {
          const Block* inputs = &windows[block * kCellsOfRun + cell * kRun];
          accumulate([&](int p) TUBULA_LANE_LAMBDA { return inputs[p].values; },
                     weights + ((out * source.blocks + block) * kWindowCells + cell) * kBlock * kBlock,
                     std::min(layer.inputs - block * kBlock, kBlock), sums);
        }
#pragma GCC unroll 16
        for (int k = 0; k < kRun * kVectors; ++k)
          store(sums[k / kVectors][k % kVectors],
                products[cell * kRun + k / kVectors].values + k % kVectors * kLanes);
      }
      for (int p = 0; p < count; ++p)
        close_window(products + p, biases + out * kBlock, out, left(p), top(p), target);
    }
  }
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(widen_weights);
HWY_EXPORT(convolve_row);
HWY_EXPORT(square_weights);
HWY_EXPORT(convolve_squares);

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
    layer.has_squares ? in_squares(layer, parameters.data(), source, target)
                      : in_rows(layer, parameters.data(), source, target);
    pass.report(++layers_done / (4 * static_cast<double>(pass.network.levels.size())));
  }

  void in_squares(const Layer& layer, const float* parameters, const Features<float>& source,
                  const Features<float>& target) const {
    const Index weights = layer.biases - layer.weights;
    const Buffer<float> squared(context, weights / layer.taps() * (kSquare + 2) * (kSquare + 2));
    HWY_DYNAMIC_DISPATCH(square_weights)(parameters, Index{source.blocks} * target.blocks, squared.data());
    parallel_for(context, target.height / kSquare, divide_up(Index{1} << 21, weights * target.width),
                 [&](Index begin, Index end) {
                   const FlushDenormals flush;
                   HWY_DYNAMIC_DISPATCH(convolve_squares)
                   (layer, squared.data(), parameters + weights, source, static_cast<int>(begin),
                    static_cast<int>(end), target);
                 });
  }

  void in_rows(const Layer& layer, const float* parameters, const Features<float>& source,
               const Features<float>& target) const {
    parallel_for(context, target.rows(),
                 divide_up(Index{1} << 20, (layer.biases - layer.weights) * target.width),
                 [&](Index begin, Index end) {
                   const FlushDenormals flush;
                   for (Index row = begin; row < end; ++row) {
                     HWY_DYNAMIC_DISPATCH(convolve_row)
                     (layer, parameters, source, static_cast<int>(row % target.height),
                      static_cast<int>(row / target.height), target);
                   }
                 });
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
