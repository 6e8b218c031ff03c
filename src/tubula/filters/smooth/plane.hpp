#pragma once

// 2D planes of floats whose rows hold whole lanes, so that passes (plane_lanes.hpp) need no tails.

#include <algorithm>

#include "tubula/compute/memory.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/filters/values/channel.hpp"

namespace tubula {

inline constexpr int kWidestLane = 16;

constexpr int round_up(int count, int unit) {
  return (count + unit - 1) / unit * unit;
}

/// Right and bottom are excluded.
struct PixelBox {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;
};

/// It owns nothing.
struct Plane {
  float* data = nullptr;
  int width = 0;
  int height = 0;

  constexpr float* at(int x, int y) const { return data + static_cast<Index>(y) * width + x; }
  constexpr PixelBox box(int margin = 0) const { return {margin, margin, width - margin, height - margin}; }
};

/// The memory behind planes of one size, on the context's device. Copies share it.
class Planes {
 public:
  Planes() = default;
  Planes(const Context& context, int least_width, int height, int count = 1, Fill fill = Fill::undefined)
      : width_(round_up(least_width, kWidestLane)), height_(height), values_(context, area() * count, fill) {}

  Plane operator[](int index) const { return {values_.data() + area() * index, width_, height_}; }
  const Buffer<float>& values() const { return values_; }

 private:
  Index area() const { return static_cast<Index>(width_) * height_; }

  int width_ = 0;
  int height_ = 0;
  Buffer<float> values_;
};

/// From the pixel indices of a resampled image to those of its source, along one axis.
struct AxisMapping {
  float origin = 0;
  float step = 1;

  constexpr float to_source(float index) const { return origin + index * step; }
  constexpr float footprint() const { return step > 1 ? step : 1; }
  constexpr AxisMapping inverse() const { return {-origin / step, 1 / step}; }
};

struct PlaneMapping {
  AxisMapping x;
  AxisMapping y;

  constexpr Vec3f to_source(const Vec3f& index) const {
    return {x.to_source(index.x), y.to_source(index.y), 0};
  }
  constexpr PlaneMapping inverse() const { return {x.inverse(), y.inverse()}; }
};

}  // namespace tubula
