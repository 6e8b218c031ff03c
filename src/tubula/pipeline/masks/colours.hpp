// The meaning of a mask in colour. All images here are on the host.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <vector>
#include "tubula/compute/context.hpp"
#include "tubula/core/graph.hpp"
#include "tubula/core/image.hpp"
#include "tubula/core/vector.hpp"

namespace tubula {

struct Annotation {
  Image strength;       ///< One channel, which is 0 where nothing is drawn.
  bool is_grey = true;  ///< Whether that is all there is to the picture.
};

/// What is drawn in a picture of several channels: anything on black, or colours on white.
Annotation annotation_of(const Context& context, const Image& picture);

inline constexpr std::uint8_t kUnknownVessel = 3;

/// If the pixels that uint8 `drawn` sets are mainly red and blue, two uint8 images: the arteries and the
/// veins, each whole where they cross. A vessel of neither colour is in one of the two, as unknown.
std::optional<std::array<Image, 2>> arteries_and_veins(const Context& context, const Image& picture,
                                                       const Image& drawn);

/// The same from a uint8 picture of 1 for an artery, 2 for a vein and 3 for a crossing, if that is what its 3
/// means: nearly every patch of it touches both others.
std::optional<std::array<Image, 2>> crossing_arteries_and_veins(const Image& kinds);

/// Many pictures show only the upper vessel at a crossing. Where two ends of the vessels in `layer` face each
/// other across the rest of `drawn`, this paints the hidden stretch with `value`. Both are 2D uint8 host
/// images.
void fill_underpasses(Image& layer, std::uint8_t value, const Image& drawn);

/// Calls `body(offset)` for a pixel of a picture and the up to eight around it.
template <class Body>
void for_each_pixel_around(const Index3& size, Index at, const Body& body) {
  const Index column = at % size.x;
  const Index row = at / size.x;
  for (Index y = std::max<Index>(row - 1, 0); y < std::min(row + 2, size.y); ++y) {
    for (Index x = std::max<Index>(column - 1, 0); x < std::min(column + 2, size.x); ++x)
      body(y * size.x + x);
  }
}

/// The offsets of each connected patch of the pixels that `belongs` accepts.
template <class Test>
std::vector<std::vector<Index>> pixel_patches(const Index3& size, const Test& belongs) {
  std::vector<std::vector<Index>> patches;
  std::vector<bool> taken(size.x * size.y);
  for (Index seed = 0; seed < size.x * size.y; ++seed) {
    if (!belongs(seed) || taken[seed]) continue;
    std::vector<Index>& patch = patches.emplace_back(1, seed);
    taken[seed] = true;
    for (std::size_t done = 0; done < patch.size(); ++done) {
      for_each_pixel_around(size, patch[done], [&](Index next) {
        if (taken[next] || !belongs(next)) return;
        taken[next] = true;
        patch.push_back(next);
      });
    }
  }
  return patches;
}

}  // namespace tubula
