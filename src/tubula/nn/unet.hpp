// A small U-Net (Ronneberger and others, MICCAI 2015), 2D or 3D, with average pooling and added skips. As in
// Open Image Denoise, the library runs it by itself. python/tubula/train holds the same network for PyTorch.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tubula/compute/context.hpp"

namespace tubula::nn {

/// Channels lie together in blocks of so many.
inline constexpr int kBlock = 16;

inline constexpr int kSquare = 4;

/// A convolution with zeros beyond the edge. Its offsets count in `UNet::parameters`.
struct Layer {
  int inputs = 0;
  int outputs = 0;
  int side = 3;   ///< Of its kernel along x and y.
  int depth = 1;  ///< Along z.
  bool is_rectified = true;
  Index weights = 0;  ///< By output block, input block, z, y, x, output channel and input channel.
  Index biases = 0;
  /// Whether a CPU may work in squares of `kSquare` places, since every tile starts at a whole one.
  bool has_squares = false;

  constexpr int input_blocks() const { return (inputs + kBlock - 1) / kBlock; }
  constexpr int output_blocks() const { return (outputs + kBlock - 1) / kBlock; }
  constexpr int taps() const { return side * side * depth; }
};

struct Level {
  Layer enter;
  Layer down;
  // The lowest level has none of these.
  Index3 pool{1, 1, 1};
  Layer narrow;  ///< Takes the level below to this one's width.
  Layer up;
};

/// The size at which a network sees an image.
struct Scale {
  enum class Kind { spacing, field, frame };
  Kind kind = Kind::spacing;
  Vec3 spacing{1, 1, 1};
  Units units = Units::pixels;
  double pixels = 0;  ///< Across a fundus photograph's field of view, or along a picture's longer side.
};

struct Normalisation {
  enum class Kind { fixed, image, peak, local };
  Kind kind = Kind::image;
  float centre = 0;
  float spread = 1;
};

struct UNet {
  int dimension = 2;
  int channels = 1;
  /// In 2D, squares of so many pixels a side enter and leave as channels (Shi and others, CVPR 2016).
  int fold = 1;
  std::vector<Level> levels;
  Layer head;
  std::vector<std::uint16_t> parameters;  ///< In half precision.

  std::vector<std::string> outputs;
  std::map<Index, std::string> classes;  ///< If there are several, each has an output after the first.
  Scale scale;
  Normalisation normalisation;
  std::string checksum;

  bool tells_classes() const { return classes.size() > 1; }
};

/// From the bytes of a safetensors file. Throws an input error with the cause alone.
UNet parse_unet(std::string_view bytes);

/// The logits of each output as floats, for `colours` on one grid: one or as many as the network has
/// channels. With classes, the first output's, and the number of the likeliest class from 0. They are on the
/// context's device unless the work went in tiles.
std::vector<Image> predict(const Context& context, const UNet& network, const std::vector<Image>& colours);

}  // namespace tubula::nn
