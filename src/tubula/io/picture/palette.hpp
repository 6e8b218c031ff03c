#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <vector>

#include "tubula/core/image.hpp"

namespace tubula {

/// Red, green and blue for each index.
using Palette = std::vector<std::array<std::uint8_t, 3>>;

/// A host picture of zeros, measured in pixels.
Image blank_picture(Index width, Index height, PixelType type = PixelType::uint8, int channels = 1);

/// The colours that a uint8 picture's indices stand for; one channel if all of those are grey. An index
/// beyond the palette is an input error.
Image apply_palette(const std::filesystem::path& path, const Image& indices, const Palette& palette);

/// One channel of an RGB or RGBA host image that is grey and opaque throughout. Any other image as it is.
Image one_channel_if_grey(const Image& image);

}  // namespace tubula
