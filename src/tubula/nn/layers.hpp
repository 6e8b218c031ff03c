// A pass through a network, for both back ends. An `Engine` has the type `Value` of its activations, and
//
//   engine.for_each(features, body)          calls body(x, y, z, block) for each place
//   engine.convolve(layer, source, target)
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "tubula/compute/grid.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/filters/loops.hpp"
#include "tubula/nn/backend.hpp"

// GCC makes no vectors of a short loop that it has unrolled first.
#ifdef __CUDACC__
#define TUBULA_VECTOR_LOOP
#else
#define TUBULA_VECTOR_LOOP _Pragma("GCC unroll 1")
#endif

namespace tubula::nn {

template <class Engine>
class Layers {
 public:
  using Value = typename Engine::Value;
  using Block = typename Features<Value>::Block;

  struct Activations : Features<Value> {
    std::shared_ptr<void> storage;

    Index3 size() const { return {this->width, this->height, this->depth}; }
  };

  Layers(const Context& context, const Engine& engine, const Pass& pass)
      : context_(context), engine_(engine), pass_(pass) {}

  void run() const {
    const std::vector<Level>& levels = pass_.network.levels;
    std::vector<Activations> skips;
    Activations values = packed();
    for (const Level& level : levels) {
      apply(level.enter, values);
      apply(level.down, values);
      if (&level != &levels.back()) skips.push_back(std::exchange(values, pooled(values, level.pool)));
    }
    for (; !skips.empty(); skips.pop_back()) {
      const Level& level = levels[skips.size() - 1];
      apply(level.narrow, values);
      add_enlarged(values, level.pool, skips.back());
      values = std::move(skips.back());
      apply(level.up, values);
    }
    apply(pass_.network.head, values);
    unpack(values);
  }

  // nvcc wants the functions that hold device lambdas to be public.

  /// Normalised, folded, and with the last voxels repeated up to the stride.
  Activations packed() const {
    const Inputs& inputs = pass_.inputs;
    const Index3 size = inputs.planes[0].geometry().size;
    const Index3 first = pass_.first;
    const Index3 stride = stride_of(pass_.network);
    const int fold = pass_.network.fold;
    const int channels = pass_.network.channels;
    Index3 folded;
    for (int axis = 0; axis < 3; ++axis)
      folded[axis] = divide_up(size[axis] - first[axis], stride[axis]) * stride[axis] / (axis < 2 ? fold : 1);
    const bool has_backgrounds = std::ssize(inputs.planes) > inputs.colours;
    std::array<const float*, 3> colours{};
    std::array<const float*, 3> backgrounds{};
    for (int channel = 0; channel < channels; ++channel) {
      const int plane = channel % inputs.colours;
      colours[channel] = inputs.planes[plane].data<float>();
      if (has_backgrounds) backgrounds[channel] = inputs.planes[inputs.colours + plane].data<float>();
    }
    const InputRule rule = inputs.rule;
    const float dark = has_backgrounds ? rule.dark : 1;
    Activations result = allocate_activations(folded, 1);
    const Features<Value> target = result;
    engine_.for_each(target, [=] TUBULA_LOOP_BODY(int x, int y, int z, int /*block*/) {
      // Values level off at this, so that a bright rim or metal cannot overflow half precision.
      constexpr float kSaturation = 4;
      constexpr int kInputs = 3 * 4;
      const Index slice = std::min(first.z + z, size.z - 1) * size.y;
      Index offsets[4];
      for (int cell = 0; cell < 4; ++cell) {
        offsets[cell] = (slice + std::min(first.y + fold * y + cell / 2, size.y - 1)) * size.x +
                        std::min(first.x + fold * x + cell % 2, size.x - 1);
      }
      // Fetched first, so that the arithmetic can be in vectors.
      float values[kInputs] = {};
      float grounds[kInputs] = {};
      const auto fetch = [&](int channel, int cell, int i) {
        values[i] = colours[channel][offsets[cell]] - rule.centre;
        if (has_backgrounds) grounds[i] = std::max(backgrounds[channel][offsets[cell]], 0.0F);
      };
      for (int channel = 0; channel < 3; ++channel) {
        if (channel >= channels) continue;
        if (fold == 1) fetch(channel, 0, channel);
        for (int cell = 0; cell < 4 && fold == 2; ++cell) fetch(channel, cell, 4 * channel + cell);
      }
      TUBULA_VECTOR_LOOP
      for (int i = 0; i < kInputs; ++i) {
        const float contrast = (values[i] - grounds[i]) / (grounds[i] + dark) * rule.gain;
        values[i] = std::min(std::max(contrast, -1e6F), 1e6F);
      }
      Block block{};
      TUBULA_VECTOR_LOOP
      for (int i = 0; i < kInputs; ++i)
        block.values[i] =
            static_cast<Value>(values[i] / sqrtf(1 + values[i] * values[i] / (kSaturation * kSaturation)));
      target.row(y, z, 0)[x] = block;
    });
    return result;
  }

  Activations pooled(const Activations& fine, const Index3& factors) const {
    Activations result = allocate_activations(fine.size() / factors, fine.blocks);
    const Features<Value> source = fine;
    const Features<Value> target = result;
    const Vector3<int> pool = factors.as<int>();
    const float share = 1.0F / static_cast<float>(pool.x * pool.y * pool.z);
    engine_.for_each(target, [=] TUBULA_LOOP_BODY(int x, int y, int z, int block) {
      float sums[kBlock] = {};
      for (int k = 0; k < pool.z; ++k) {
        for (int j = 0; j < pool.y; ++j) {
          for (int i = 0; i < pool.x; ++i) {
            const Block cell = source.row(y * pool.y + j, z * pool.z + k, block)[x * pool.x + i];
            for (int c = 0; c < kBlock; ++c) sums[c] += static_cast<float>(cell.values[c]);
          }
        }
      }
      Block mean;
      for (int c = 0; c < kBlock; ++c) mean.values[c] = static_cast<Value>(sums[c] * share);
      target.row(y, z, block)[x] = mean;
    });
    return result;
  }

  void add_enlarged(const Features<Value> coarse, const Index3& pool, const Features<Value> skip) const {
    const Vector3<int> shift = (pool - Index3{1, 1, 1}).as<int>();
    engine_.for_each(skip, [=] TUBULA_LOOP_BODY(int x, int y, int z, int block) {
      const Block more = coarse.row(y >> shift.y, z >> shift.z, block)[x >> shift.x];
      Block sum = skip.row(y, z, block)[x];
      for (int c = 0; c < kBlock; ++c)
        sum.values[c] =
            static_cast<Value>(static_cast<float>(sum.values[c]) + static_cast<float>(more.values[c]));
      skip.row(y, z, block)[x] = sum;
    });
  }

  void unpack(const Features<Value> logits) const {
    const UNet& network = pass_.network;
    const int fold = network.fold;
    const Index3 first = pass_.first;
    Features<Value> places = logits;
    places.blocks = 1;
    for (int result = 0; result < std::ssize(pass_.outputs); ++result) {
      const Grid<float> target = write_grid<float>(pass_.outputs[result]);
      const bool is_class = result > 0 && network.tells_classes();
      const int end = is_class ? static_cast<int>(network.outputs.size()) : result + 1;
      engine_.for_each(places, [=] TUBULA_LOOP_BODY(int x, int y, int z, int /*block*/) {
        for (int row = 0; row < fold; ++row) {
          for (int column = 0; column < fold; ++column) {
            const Index3 voxel = first + Index3{x * fold + column, y * fold + row, z};
            if (!target.contains(voxel.x, voxel.y, voxel.z)) continue;
            float highest = -INFINITY;
            int likeliest = 0;
            for (int output = result; output < end; ++output) {
              const int channel = (output * fold + row) * fold + column;
              const auto logit =
                  static_cast<float>(logits.row(y, z, channel / kBlock)[x].values[channel % kBlock]);
              likeliest = logit > highest ? output - result : likeliest;
              highest = std::max(highest, logit);
            }
            target(voxel.x, voxel.y, voxel.z) = is_class ? static_cast<float>(likeliest) : highest;
          }
        }
      });
    }
  }

 private:
  Activations allocate_activations(const Index3& size, int blocks) const {
    std::shared_ptr<void> storage = allocate(context_, size.x * size.y * size.z * blocks * sizeof(Block));
    const Vector3<int> sides = size.as<int>();
    return {{static_cast<Block*>(storage.get()), sides.x, sides.y, sides.z, blocks}, storage};
  }

  void apply(const Layer& layer, Activations& values) const {
    Activations result = allocate_activations(values.size(), layer.output_blocks());
    engine_.convolve(layer, values, result);
    values = std::move(result);
  }

  const Context& context_;
  const Engine& engine_;
  const Pass& pass_;
};

}  // namespace tubula::nn
