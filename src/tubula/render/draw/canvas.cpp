#include "tubula/render/draw/canvas.hpp"

#include <algorithm>
#include <cmath>

#include "tubula/compute/parallel.hpp"

namespace tubula {
namespace {

/// The mean of `value(offset)` over the fine pixels of one pixel.
template <class Value>
std::uint8_t mean_of(Index x, Index y, Index width, Index factor, const Value& value) {
  float sum = 0;
  for (Index row = y * factor; row < (y + 1) * factor; ++row) {
    for (Index column = x * factor; column < (x + 1) * factor; ++column)
      sum += value(row * width * factor + column);
  }
  return static_cast<std::uint8_t>(std::lrint(sum / static_cast<float>(factor * factor)));
}

Index pixel_within(float coordinate, Index count) {
  return coordinate > 0 ? static_cast<Index>(std::min(coordinate, static_cast<float>(count))) : 0;
}

/// The first pixel at or after `coordinate`, within 0..count.
Index pixel_from(float coordinate, Index count) {
  const Index whole = pixel_within(coordinate, count);
  return whole + (whole < count && static_cast<float>(whole) < coordinate ? 1 : 0);
}

void blend(std::uint8_t* pixel, const Colour& colour, float opacity) {
  const int weight = std::clamp(static_cast<int>(256 * opacity), 0, 256);
  for (int channel = 0; channel < 3; ++channel)
    pixel[channel] =
        static_cast<std::uint8_t>((weight * colour[channel] + (256 - weight) * pixel[channel]) >> 8);
}

}  // namespace

Canvas::Canvas(Index width, Index height)
    : picture_({.size = {width, height, 1}, .units = Units::pixels}, PixelType::uint8, 3) {}

Canvas::Canvas(const Image& fine, Index factor)
    : Canvas(fine.geometry().size.x / factor, fine.geometry().size.y / factor) {
  const auto* source = fine.data<std::uint8_t>();
  auto* target = picture_.data<std::uint8_t>();
  const Index3 size = picture_.geometry().size;
  for (Index y = 0; y < size.y; ++y) {
    for (Index x = 0; x < size.x; ++x) {
      for (int channel = 0; channel < 3; ++channel)
        *target++ = mean_of(x, y, size.x, factor, [&](Index offset) { return source[3 * offset + channel]; });
    }
  }
}

void Canvas::show(std::span<const float> values, Window window, Index factor, int channel) {
  const float gain = 255 / (window.high - window.low);
  const auto shade = [&](Index offset) {
    const float grey = (values[offset] - window.low) * gain;
    return grey > 0 ? std::min(grey, 255.0F) : 0;
  };
  auto* pixel = picture_.data<std::uint8_t>();
  const Index3 size = picture_.geometry().size;
  for (Index y = 0; y < size.y; ++y) {
    for (Index x = 0; x < size.x; ++x, pixel += 3)
      std::fill_n(pixel + std::max(channel, 0), channel < 0 ? 3 : 1, mean_of(x, y, size.x, factor, shade));
  }
}

void Canvas::paste(const Canvas& part, Index left, Index top) {
  const Index columns = std::min(part.width(), width() - left);
  for (Index y = 0; columns > 0 && y < std::min(part.height(), height() - top); ++y) {
    std::copy_n(part.picture_.data<std::uint8_t>() + 3 * y * part.width(), 3 * columns,
                picture_.data<std::uint8_t>() + 3 * ((top + y) * width() + left));
  }
}

void Canvas::cover(Index x, Index y, std::uint8_t amount) {
  if (amount == 0 || x < 0 || y < 0 || x >= width() || y >= height()) return;
  stencil_.resize(width() * height());
  std::uint8_t& mark = stencil_[y * width() + x];
  if (mark == 0) marked_.push_back(y * width() + x);
  mark = std::max(mark, amount);
}

void Canvas::stroke(PanelPoint from, PanelPoint to, float thickness, float opacity) {
  const float reach = (thickness + 1) / 2;
  const PanelPoint along{to.x - from.x, to.y - from.y};
  const float square = std::max(along.x * along.x + along.y * along.y, 1e-12F);
  const Index left = pixel_within(std::min(from.x, to.x) - reach, width());
  const Index right = pixel_within(std::max(from.x, to.x) + reach + 1, width());
  const Index bottom = pixel_within(std::max(from.y, to.y) + reach + 1, height());
  for (Index y = pixel_within(std::min(from.y, to.y) - reach, height()); y < bottom; ++y) {
    for (Index x = left; x < right; ++x) {
      const PanelPoint offset{static_cast<float>(x) - from.x, static_cast<float>(y) - from.y};
      const float nearest = std::clamp((offset.x * along.x + offset.y * along.y) / square, 0.0F, 1.0F);
      const float share = reach - std::hypot(offset.x - nearest * along.x, offset.y - nearest * along.y);
      if (share > 0) cover(x, y, static_cast<std::uint8_t>(255 * opacity * std::min(share, 1.0F)));
    }
  }
}

void Canvas::outline(std::span<const float> values, float level, float thickness) {
  constexpr std::array<Index, 5> kRight{0, 1, 1, 0, 0};
  constexpr std::array<Index, 5> kDown{0, 0, 1, 1, 0};
  const Index3 size = picture_.geometry().size;
  for (Index y = 0; y + 1 < size.y; ++y) {
    for (Index x = 0; x + 1 < size.x; ++x) {
      // Going round a cell, the level is passed 0, 2 or 4 times.
      std::array<PanelPoint, 4> passes;
      int count = 0;
      for (int side = 0; side < 4; ++side) {
        const float from = values[(y + kDown[side]) * size.x + x + kRight[side]];
        const float to = values[(y + kDown[side + 1]) * size.x + x + kRight[side + 1]];
        if ((from > level) == (to > level)) continue;
        const float fraction = (level - from) / (to - from);
        passes[count++] = {static_cast<float>(x + kRight[side]) +
                               static_cast<float>(kRight[side + 1] - kRight[side]) * fraction,
                           static_cast<float>(y + kDown[side]) +
                               static_cast<float>(kDown[side + 1] - kDown[side]) * fraction};
      }
      for (int i = 0; i < count; i += 2) stroke(passes[i], passes[i + 1], thickness);
    }
  }
}

void Canvas::ink(const Colour& colour) {
  auto* pixels = picture_.data<std::uint8_t>();
  for (const Index offset : marked_) {
    const int cover = stencil_[offset];
    stencil_[offset] = 0;
    for (int channel = 0; channel < 3; ++channel) {
      std::uint8_t& value = pixels[3 * offset + channel];
      value = static_cast<std::uint8_t>((cover * colour[channel] + (255 - cover) * value + 127) / 255);
    }
  }
  marked_.clear();
}

void Canvas::draw_line(PanelPoint from, PanelPoint to, float thickness, const Colour& colour, float opacity) {
  const bool steep = std::abs(to.y - from.y) > std::abs(to.x - from.x);
  if (steep) {
    std::swap(from.x, from.y);
    std::swap(to.x, to.y);
  }
  if (from.x > to.x) std::swap(from, to);
  const auto [length, breadth] = steep ? std::pair(height(), width()) : std::pair(width(), height());
  const auto [along_bytes, across_bytes] =
      steep ? std::pair(3 * width(), Index{3}) : std::pair(Index{3}, 3 * width());
  const float slope = (to.y - from.y) / (to.x - from.x);
  const float reach = thickness * std::sqrt(1 + slope * slope) / 2;
  auto* pixels = picture_.data<std::uint8_t>();
  for (Index along = pixel_from(from.x, length), end = pixel_from(to.x, length); along < end; ++along) {
    // Counted from the picture's edge, so that pixel i reaches from i to i + 1.
    const float middle = from.y + slope * (static_cast<float>(along) - from.x) + 0.5F;
    const Index last = pixel_from(middle + reach, breadth);
    for (Index across = pixel_within(middle - reach, breadth); across < last; ++across) {
      const auto edge = static_cast<float>(across);
      const float cover = std::min(middle + reach, edge + 1) - std::max(middle - reach, edge);
      blend(pixels + along * along_bytes + across * across_bytes, colour, opacity * cover);
    }
  }
}

void Canvas::draw_dot(PanelPoint centre, float radius, const Colour& colour) {
  const float reach = radius + 0.5F;
  auto* pixels = picture_.data<std::uint8_t>();
  for (Index y = pixel_from(centre.y - reach, height()); y < pixel_from(centre.y + reach, height()); ++y) {
    for (Index x = pixel_from(centre.x - reach, width()); x < pixel_from(centre.x + reach, width()); ++x) {
      const PanelPoint offset{static_cast<float>(x) - centre.x, static_cast<float>(y) - centre.y};
      blend(pixels + 3 * (y * width() + x), colour,
            reach - std::sqrt(offset.x * offset.x + offset.y * offset.y));
    }
  }
}

Canvas tiled(const std::vector<Canvas>& parts, Index columns) {
  constexpr Index kGap = 4;
  Index width = 0;
  Index height = 0;
  for (const Canvas& part : parts) {
    width = std::max(width, part.width());
    height = std::max(height, part.height());
  }
  Canvas whole(columns * (width + kGap) - kGap,
               divide_up(std::ssize(parts), columns) * (height + kGap) - kGap);
  for (Index i = 0; i < std::ssize(parts); ++i) {
    whole.paste(parts[i], i % columns * (width + kGap) + (width - parts[i].width()) / 2,
                i / columns * (height + kGap) + (height - parts[i].height()) / 2);
  }
  return whole;
}

}  // namespace tubula
