#include "tubula/nn/unet.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "support/backends.hpp"
#include "support/images.hpp"

namespace tubula::test::unet_test {

TUBULA_BACKEND_SUITE(UNetLanes, every_backend());
TUBULA_BACKEND_SUITE(UNetTiles, both_devices());

using nn::kBlock;
using nn::Layer;

double value_of(std::uint16_t half) {
  if (half == 0) return 0;
  return std::ldexp((half >> 15 != 0 ? -1 : 1) * (1 + (half & 1023) / 1024.0), (half >> 10 & 31) - 15);
}

Index weight_at(const Layer& layer, int out, int in, int tap) {
  const Index matrix = (Index{out} / kBlock * layer.input_blocks() + in / kBlock) * layer.taps() + tap;
  return layer.weights + (matrix * kBlock + out % kBlock) * kBlock + in % kBlock;
}

/// Its widths are no multiples of a block, and its weights keep the values near 1.
nn::UNet random_network(int dimension, int channels, const std::vector<Index3>& pools, int outputs = 1) {
  nn::UNet network{.dimension = dimension, .channels = channels, .fold = channels == 3 ? 2 : 1};
  network.normalisation = {nn::Normalisation::Kind::fixed, 3, 2};
  network.outputs.resize(outputs);
  std::mt19937 random(7);
  const auto half = [&](int exponent) { return (random() & 0x83FF) | (exponent + 15) << 10; };
  const auto add = [&](int inputs, int width, int side) {
    Layer layer{inputs, width, side, dimension == 3 ? side : 1, true, std::ssize(network.parameters)};
    layer.biases =
        layer.weights + layer.output_blocks() * layer.input_blocks() * layer.taps() * kBlock * kBlock;
    network.parameters.resize(layer.biases + layer.output_blocks() * kBlock);
    const auto exponent = static_cast<int>(std::lround(-std::log2(inputs * layer.taps()) / 2));
    for (int out = 0; out < width; ++out) {
      network.parameters[layer.biases + out] = half(-3);
      for (int i = 0; i < inputs * layer.taps(); ++i)
        network.parameters[weight_at(layer, out, i % inputs, i / inputs)] = half(exponent);
    }
    return layer;
  };
  const int cells = network.fold * network.fold;
  for (int i = 0, width = 10; i <= std::ssize(pools); ++i, width += 8) {
    nn::Level level{add(i == 0 ? channels * cells : width - 8, width, 3), add(width, width, 3)};
    if (i < std::ssize(pools))
      level = {level.enter, level.down, pools[i], add(width + 8, width, 1), add(width, width, 3)};
    network.levels.push_back(level);
  }
  network.head = add(10, outputs * cells, 1);
  network.head.is_rectified = false;
  return network;
}

struct Planes {
  Index3 size;
  int channels = 0;
  std::vector<double> values;

  template <class Function>
  Planes(const Index3& sides, int count, const Function& value) : size(sides), channels(count) {
    for (Index i = 0; i < size.x * size.y * size.z * channels; ++i) {
      const Index place = i / channels;
      values.push_back(
          value(Index3{place % size.x, place / size.x % size.y, place / size.x / size.y}, i % channels));
    }
  }

  double operator()(const Index3& at, Index channel) const {
    for (int axis = 0; axis < 3; ++axis) {
      if (at[axis] < 0 || at[axis] >= size[axis]) return 0;
    }
    return values[((at.z * size.y + at.y) * size.x + at.x) * channels + channel];
  }
};

Planes convolved(const nn::UNet& network, const Layer& layer, const Planes& source) {
  return {source.size, layer.outputs, [&](const Index3& at, int out) {
            double sum = value_of(network.parameters[layer.biases + out]);
            for (int tap = 0; tap < layer.taps(); ++tap) {
              const Index3 step{tap % layer.side - layer.side / 2,
                                tap / layer.side % layer.side - layer.side / 2,
                                tap / layer.side / layer.side - layer.depth / 2};
              for (int in = 0; in < layer.inputs; ++in)
                sum += value_of(network.parameters[weight_at(layer, out, in, tap)]) * source(at + step, in);
            }
            return layer.is_rectified ? std::max(sum, 0.0) : sum;
          }};
}

Planes through_level(const nn::UNet& network, std::size_t number, const Planes& source) {
  const nn::Level& level = network.levels[number];
  Planes skip = convolved(network, level.down, convolved(network, level.enter, source));
  if (number + 1 == network.levels.size()) return skip;
  const Index3 pool = level.pool;
  const Planes means(skip.size / pool, skip.channels, [&](const Index3& at, int channel) {
    double sum = 0;
    for (Index i = 0; i < 8; ++i)
      sum += skip(at * pool + Index3{i % pool.x, i / 2 % pool.y, i / 4 % pool.z}, channel);
    return sum / 8;
  });
  const Planes below = convolved(network, level.narrow, through_level(network, number + 1, means));
  return convolved(network, level.up, {skip.size, skip.channels, [&](const Index3& at, int channel) {
                                         return skip(at, channel) + below(at / pool, channel);
                                       }});
}

/// The logits by place and output, in double precision. `padded` is a multiple of the network's stride.
Planes plain_logits(const nn::UNet& network, const std::vector<Image>& colours, const Index3& padded) {
  const Index3 size = colours[0].geometry().size;
  const Index3 fold{network.fold, network.fold, 1};
  const int cells = network.fold * network.fold;
  const Planes inputs(padded / fold, network.channels * cells, [&](const Index3& at, int channel) {
    Index3 voxel = at * fold + Index3{channel % cells % 2, channel % cells / 2, 0};
    for (int axis = 0; axis < 3; ++axis) voxel[axis] = std::min(voxel[axis], size[axis] - 1);
    const double value =
        (colours[channel / cells].data<float>()[(voxel.z * size.y + voxel.y) * size.x + voxel.x] - 3) / 2;
    return value / std::hypot(1, value / 4);
  });
  const Planes folded = convolved(network, network.head, through_level(network, 0, inputs));
  return {size, static_cast<int>(network.outputs.size()), [&](const Index3& at, Index output) {
            return folded(at / fold, output * cells + at.y % fold.y * 2 + at.x % fold.x);
          }};
}

std::vector<Image> noise(const Index3& size, int channels) {
  std::mt19937 random(3);
  std::vector<Image> colours(channels);
  for (Image& colour : colours)
    colour = make_image<float>(
        {.size = size}, [&](Index, Index, Index) { return static_cast<double>(random() % 600) / 100; });
  return colours;
}

std::vector<std::vector<float>> predicted(const Context& context, const nn::UNet& network,
                                          std::vector<Image> colours, bool is_bounded = false) {
  if (!is_bounded) {
    for (Image& colour : colours) colour = to_device(context, colour);
  }
  std::vector<std::vector<float>> outputs;
  for (const Image& output : nn::predict(context, network, colours))
    outputs.push_back(values_of<float>(context, output));
  return outputs;
}

void expect_plain_logits(const Context& context, const nn::UNet& network, const Index3& size,
                         const Index3& padded) {
  const std::vector<Image> colours = noise(size, network.channels);
  const Planes expected = plain_logits(network, colours, padded);
  const auto outputs = predicted(context, network, colours);
  const auto [least, most] = std::ranges::minmax(expected.values);
  ASSERT_GT(most - least, 0.5);
  double error = 0;
  for (std::size_t i = 0; i < expected.values.size(); ++i)
    error = std::max(
        error, std::abs(outputs.at(i % expected.channels).at(i / expected.channels) - expected.values[i]));
  EXPECT_LT(error / (most - least), context.device() == Device::cuda ? 4e-3 : 1e-5);
}

TEST_P(UNetLanes, EqualsAPlainNetworkOnAFoldedPicture) {
  expect_plain_logits(context(), random_network(2, 3, {{2, 2, 1}, {2, 2, 1}}, 5), {75, 37, 1}, {80, 40, 1});
  expect_plain_logits(context(), random_network(2, 3, {{2, 2, 1}}), {1, 9, 1}, {4, 12, 1});
}

TEST_P(UNetLanes, EqualsAPlainNetworkOnAVolume) {
  expect_plain_logits(context(), random_network(3, 1, {{2, 2, 1}, {2, 1, 2}}), {19, 6, 3}, {20, 6, 4});
}

TEST_P(UNetLanes, GivesTheLikeliestClass) {
  nn::UNet network = random_network(2, 1, {{2, 2, 1}}, 19);
  const std::vector<Image> colours = noise({30, 20, 1}, 1);
  const auto logits = predicted(context(), network, colours);
  for (Index label = 1; label < 19; ++label) network.classes[3 * label] = "";
  const auto outputs = predicted(context(), network, colours);
  EXPECT_EQ(outputs[0], logits[0]);
  std::vector<float> likeliest(logits[0].size());
  for (std::size_t i = 0; i < likeliest.size(); ++i) {
    const auto best = std::ranges::max_element(logits.begin() + 1, logits.end(), {},
                                               [&](const auto& one) { return one[i]; });
    likeliest[i] = static_cast<float>(best - logits.begin() - 1);
  }
  EXPECT_EQ(outputs[1], likeliest);
  EXPECT_LT(std::ranges::min(likeliest), std::ranges::max(likeliest));
}

TEST_P(UNetTiles, EqualTheWhole) {
  const auto expect_equal = [&](const nn::UNet& network, const Index3& size, std::size_t budget) {
    const std::vector<Image> colours = noise(size, network.channels);
    const Context small({.device = context().device(), .max_memory = budget});
    EXPECT_EQ(predicted(small, network, colours, true), predicted(context(), network, colours));
    EXPECT_GT(context().peak_memory(), budget);
    EXPECT_LE(small.peak_memory(), budget);
  };
  expect_equal(random_network(2, 3, {{2, 2, 1}, {2, 2, 1}}), {431, 389, 1}, 3 << 20);
  expect_equal(random_network(3, 1, {{2, 2, 2}}), {75, 61, 53}, 12 << 20);
}

}  // namespace tubula::test::unet_test
