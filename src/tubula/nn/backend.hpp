#pragma once

#include <array>
#include <functional>

#include "tubula/compute/memory.hpp"
#include "tubula/filters/loops.hpp"
#include "tubula/nn/unet.hpp"

namespace tubula::nn {

/// What a network gets in place of a value v with the background b: (v - centre - b) * gain / (b + dark),
/// where there is a background, and (v - centre) * gain where there is none.
struct InputRule {
  float centre = 0;
  float gain = 1;
  float dark = 0;
};

struct Inputs {
  std::vector<Image> planes;  ///< The colours, and then their backgrounds if the rule has any.
  int colours = 1;
  InputRule rule;
};

/// Takes what a normalisation needs from the whole of an image. The colours are floats on the context's
/// device.
Inputs prepare_inputs(const Context& context, const Normalisation& normalisation,
                      const std::vector<Image>& colours);

/// So many values of each of a few planes, at the same places, which the golden ratio spreads evenly.
struct Sampling {
  std::array<const float*, 4> planes{};
  Index voxels = 0;
  Index count = 0;
};

template <class Loops>
void take_samples(const Loops& loops, const Sampling& sampling, const Buffer<float>& samples) {
  float* target = samples.data();
  loops.for_each("sampling", samples.size(), [=] TUBULA_LOOP_BODY(Index item) {
    const double place = static_cast<std::uint32_t>(item % sampling.count * 0x9E3779B9) * 0x1p-32;
    target[item] =
        sampling
            .planes[item / sampling.count][static_cast<Index>(place * static_cast<double>(sampling.voxels))];
  });
}
TUBULA_LOOPS_ON_GPU(take_samples);

/// One pass of a network over a tile. It starts at the voxel `first`, and leaves the outputs before that
/// alone.
struct Pass {
  const UNet& network;
  const Inputs& inputs;
  Index3 first;
  std::vector<Image>& outputs;
  const std::function<void(double)>& report;
};

/// A pass covers a multiple of this.
Index3 stride_of(const UNet& network);

void run_cpu(const Context& context, const Pass& pass);
void run_cuda(const Context& context, const Pass& pass);

/// Activations, by z, y, block and x. It owns nothing.
template <class T>
struct Features {
  struct alignas(kBlock * sizeof(T)) Block {
    T values[kBlock];
  };

  Block* data = nullptr;
  int width = 0;
  int height = 0;
  int depth = 0;
  int blocks = 0;

  constexpr Index rows() const { return static_cast<Index>(depth) * height; }
  constexpr Block* row(int y, int z, int block) const {
    return data + ((static_cast<Index>(z) * height + y) * blocks + block) * width;
  }
};

}  // namespace tubula::nn
