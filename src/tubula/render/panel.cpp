#include "tubula/render/panel.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tubula/compute/parallel.hpp"

namespace tubula {
namespace {

// Short of white, so that coloured lines show on the brightest vessels.
constexpr float kLightestGrey = 205;

/// Tent-filter weights that resample one axis: linear interpolation to enlarge, averaging to reduce.
struct Resampling {
  Resampling(Index from, Index to) : first(to) {
    const double step = static_cast<double>(from) / static_cast<double>(to);
    const double reach = std::max(1.0, step);
    taps = std::min(from, static_cast<Index>(std::ceil(2 * reach)));
    weights.resize(to * taps);
    for (Index i = 0; i < to; ++i) {
      const double centre = (static_cast<double>(i) + 0.5) * step - 0.5;
      first[i] = std::clamp<Index>(static_cast<Index>(std::floor(centre - reach)) + 1, 0, from - taps);
      const auto tent = [&](Index tap) {
        return std::max(0.0, reach - std::abs(static_cast<double>(first[i] + tap) - centre));
      };
      double sum = 0;
      for (Index tap = 0; tap < taps; ++tap) sum += tent(tap);
      for (Index tap = 0; tap < taps; ++tap) weights[i * taps + tap] = static_cast<float>(tent(tap) / sum);
    }
  }

  Index taps;
  std::vector<Index> first;
  std::vector<float> weights;
};

inline void resample_row(const Resampling& resampling, Index taps, const float* greys, std::uint8_t* pixel) {
  const float* weight = resampling.weights.data();
  for (const Index first : resampling.first) {
    float grey = *weight++ * greys[first];
    for (Index tap = 1; tap < taps; ++tap) grey += *weight++ * greys[first + tap];
    pixel[0] = pixel[1] = pixel[2] = static_cast<std::uint8_t>(grey);
    pixel += 3;
  }
}

/// The first pixel at or after `coordinate`, within 0..count.
Index pixel_from(float coordinate, Index count) {
  if (!(coordinate > 0)) return 0;
  if (coordinate >= static_cast<float>(count)) return count;
  const auto whole = static_cast<Index>(coordinate);
  return whole + (static_cast<float>(whole) < coordinate ? 1 : 0);
}

}  // namespace

Panel::Panel(Image& picture, Index left, Index top, Index width, Index height)
    : corner_(picture.data<std::uint8_t>() + 3 * (top * picture.geometry().size.x + left)),
      row_bytes_(3 * picture.geometry().size.x),
      width_(width),
      height_(height) {}

void Panel::show(const Context& context, const Projection& projection, Window window, bool upward) {
  const Resampling across(projection.width, width_);
  const Resampling down(projection.height, height_);
  const float gain = kLightestGrey / (window.high - window.low);
  parallel_for(context, height_, 64, [&](Index begin, Index end) {
    std::vector<float> row(projection.width);
    for (Index y = begin; y < end; ++y) {
      std::ranges::fill(row, 0.5F);
      for (Index tap = 0; tap < down.taps; ++tap) {
        const float weight = down.weights[y * down.taps + tap] * gain;
        const float* source = projection.values.data() + (down.first[y] + tap) * projection.width;
        for (Index x = 0; x < projection.width; ++x)
          row[x] += weight * (std::min(std::max(source[x], window.low), window.high) - window.low);
      }
      std::uint8_t* pixels = corner_ + (upward ? height_ - 1 - y : y) * row_bytes_;
      // Enlarging, the usual case, is much quicker with the number of taps known to the compiler.
      if (across.taps == 2) {
        resample_row(across, 2, row.data(), pixels);
      } else {
        resample_row(across, across.taps, row.data(), pixels);
      }
    }
  });
}

void Panel::draw_line(PanelPoint from, PanelPoint to, const Colour& colour) {
  const bool steep = std::abs(to.y - from.y) > std::abs(to.x - from.x);
  if (steep) {
    std::swap(from.x, from.y);
    std::swap(to.x, to.y);
  }
  if (from.x > to.x) std::swap(from, to);
  const Index length = steep ? height_ : width_;
  const auto breadth = static_cast<float>(steep ? width_ : height_);
  const float slope = (to.y - from.y) / (to.x - from.x);
  for (Index along = pixel_from(from.x, length), end = pixel_from(to.x, length); along < end; ++along) {
    const float across = from.y + slope * (static_cast<float>(along) - from.x);
    if (!(across > -1 && across < breadth)) continue;
    const auto upper = static_cast<Index>(across + 1);
    const float upper_share = across + 1 - static_cast<float>(upper);
    for (const auto& [side, share] : {std::pair{upper - 1, 1 - upper_share}, std::pair{upper, upper_share}}) {
      // The gain keeps a line that falls between two pixels from fading.
      blend(steep ? side : along, steep ? along : side, colour, 1.3F * share);
    }
  }
}

void Panel::draw_dot(PanelPoint centre, float radius, const Colour& colour) {
  const float reach = radius + 0.5F;
  for (Index y = pixel_from(centre.y - reach, height_); y < pixel_from(centre.y + reach, height_); ++y) {
    for (Index x = pixel_from(centre.x - reach, width_); x < pixel_from(centre.x + reach, width_); ++x) {
      const PanelPoint offset{static_cast<float>(x) - centre.x, static_cast<float>(y) - centre.y};
      blend(x, y, colour, reach - std::sqrt(offset.x * offset.x + offset.y * offset.y));
    }
  }
}

Image Panel::copy(const Geometry& geometry) const {
  Image picture(geometry, PixelType::uint8, 3);
  for (Index y = 0; y < height_; ++y)
    std::copy_n(corner_ + y * row_bytes_, 3 * width_, picture.data<std::uint8_t>() + 3 * y * width_);
  return picture;
}

inline void Panel::blend(Index x, Index y, const Colour& colour, float opacity) {
  if (x < 0 || y < 0 || x >= width_ || y >= height_) return;
  const int weight = std::clamp(static_cast<int>(256 * opacity), 0, 256);
  std::uint8_t* pixel = corner_ + y * row_bytes_ + 3 * x;
  for (int channel = 0; channel < 3; ++channel)
    pixel[channel] =
        static_cast<std::uint8_t>((weight * colour[channel] + (256 - weight) * pixel[channel]) >> 8);
}

}  // namespace tubula
