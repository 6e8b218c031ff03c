#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "tubula/render/projection.hpp"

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

/// A rectangle of an RGB picture to draw in. Whatever falls outside it is clipped.
class Panel {
 public:
  Panel(Image& picture, Index left, Index top, Index width, Index height);

  /// Stretches a projection over the panel, with its first row at the top unless `upward`.
  void show(const Context& context, const Projection& projection, Window window, bool upward);
  /// An anti-aliased line, one pixel wide. Lines that meet end to end share no pixel.
  void draw_line(PanelPoint from, PanelPoint to, const Colour& colour);
  void draw_dot(PanelPoint centre, float radius, const Colour& colour);

  /// What has been drawn so far, as an image with this geometry, which has the panel's size.
  Image copy(const Geometry& geometry) const;

 private:
  void blend(Index x, Index y, const Colour& colour, float opacity);

  std::uint8_t* corner_;
  Index row_bytes_;
  Index width_;
  Index height_;
};

}  // namespace tubula
