// The meaning of a mask in colour. All images here are on the host.
#pragma once

#include <array>
#include <optional>
#include "tubula/compute/context.hpp"
#include "tubula/core/image.hpp"

namespace tubula {

struct Ink {
  Image strength;       ///< One channel, which is 0 where nothing is drawn.
  bool is_grey = true;  ///< Whether that is all there is to the picture.
};

/// What is drawn in a picture of several channels: anything on black, or colours on white.
Ink ink_of(const Context& context, const Image& picture);

inline constexpr std::uint8_t kArtery = 1;
inline constexpr std::uint8_t kVein = 2;
inline constexpr std::uint8_t kUnknownVessel = 3;

/// If the pixels that uint8 `drawn` sets are mainly red and blue, two uint8 images: the arteries and the
/// veins, each whole where they cross. A vessel of neither colour is in one of the two, as unknown.
std::optional<std::array<Image, 2>> arteries_and_veins(const Context& context, const Image& picture,
                                                       const Image& drawn);

/// Many pictures show only the upper vessel at a crossing. Where two ends of the vessels in `layer` face each
/// other across the rest of `drawn`, this paints the hidden stretch with `value`. Both are 2D uint8 host
/// images.
void fill_underpasses(Image& layer, std::uint8_t value, const Image& drawn);

}  // namespace tubula
