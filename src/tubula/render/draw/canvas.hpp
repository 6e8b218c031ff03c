#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "tubula/compute/context.hpp"

namespace tubula {

using Colour = std::array<std::uint8_t, 3>;

/// The values that are shown as black and as the lightest grey.
struct Window {
  float low = 0;
  float high = 1;
};

/// A place in a panel. Pixel centres have whole coordinates.
struct PanelPoint {
  float x = 0;
  float y = 0;
};

inline constexpr Colour kLabelColour{255, 225, 110};
inline constexpr Colour kOutlineColour{60, 255, 90};

/// A host RGB picture to annotate. Strokes gather in a stencil until `ink` colours them, so that where they
/// overlap they are no denser. Whatever falls outside the picture is clipped.
class Canvas {
 public:
  /// Black.
  Canvas(Index width, Index height);
  /// From a host RGB image with `factor` times the pixels each way.
  Canvas(const Image& fine, Index factor);
  /// Draws on the voxels of a host RGB image.
  explicit Canvas(Image picture) : picture_(std::move(picture)) {}

  Index width() const { return picture_.geometry().size.x; }
  Index height() const { return picture_.geometry().size.y; }
  const Image& picture() const { return picture_; }

  /// Shows values, with `factor` times the pixels each way, in one channel, or as grey if that is -1.
  void show(std::span<const float> values, Window window, Index factor = 1, int channel = -1);
  void paste(const Canvas& part, Index left, Index top);

  /// Raises a pixel of the stencil to `amount`, out of 255.
  void cover(Index x, Index y, std::uint8_t amount);
  void stroke(PanelPoint from, PanelPoint to, float thickness, float opacity = 1);
  /// Strokes the lines along which values, one for each pixel, pass `level`.
  void outline(std::span<const float> values, float level, float thickness);
  void ink(const Colour& colour);

  /// These two need no `ink`, and are quick. Lines that meet end to end share no pixel.
  void draw_line(PanelPoint from, PanelPoint to, float thickness, const Colour& colour, float opacity = 1);
  void draw_dot(PanelPoint centre, float radius, const Colour& colour);

 private:
  Image picture_;
  std::vector<std::uint8_t> stencil_;
  std::vector<Index> marked_;
};

/// Pictures in rows of `columns`, each in the middle of an equal cell.
Canvas tiled(const std::vector<Canvas>& parts, Index columns);

/// An 8-bit grey or RGB host picture as RGB on another grid with the same directions, interpolated linearly
/// and dimmed to `brightness`. What lies outside the picture is black.
Image resample_picture(const Context& context, const Image& picture, const Geometry& grid,
                       float brightness = 1);

}  // namespace tubula
