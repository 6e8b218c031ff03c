#include "support/fundus.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "tubula/core/vector_math.hpp"

namespace tubula::test {
namespace {

/// How much of each pixel lies in a vessel.
std::vector<double> vessel_shares(const Fundus& fundus) {
  std::vector<double> shares(fundus.width * fundus.height);
  for (const Tube& tube : fundus.vessels) {
    const Vec3 axis = tube.to - tube.from;
    for (Index i = 0; i < std::ssize(shares); ++i) {
      const Vec3 offset = Index3{i % fundus.width, i / fundus.width, 0}.as<double>() - tube.from;
      const double gap = distance(offset, axis * std::clamp(dot(offset, axis) / dot(axis, axis), 0.0, 1.0));
      shares[i] = std::max(shares[i], std::min(tube.radius - gap + 0.5, 1.0));
    }
  }
  return shares;
}

}  // namespace

Image Fundus::draw() const {
  Image image({.size = {width, height, 1}, .units = Units::pixels}, PixelType::uint8, 3);
  const std::vector<double> shares = vessel_shares(*this);
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  std::uint8_t* value = image.data<std::uint8_t>();
  for (Index y = 0; y < height; ++y) {
    for (Index x = 0; x < width; ++x) {
      const Vec3 offset = Index3{x, y, 0}.as<double>() - centre;
      const double out = norm(offset) / radius;
      const bool tab = marked && distance(offset, Vec3{0.72, -0.72, 0} * radius) < 0.06 * radius;
      const bool text =
          marked && ((x > 4 && x < width / 5 && y % 14 > 4 && y < height / 10 && (x + y / 5) % 5 < 2) ||
                     (x > width * 7 / 8 && y > height - 20));
      const double lit = tab ? 1 : std::clamp((1 - out) * radius + 0.5, 0.0, 1.0);
      const Vec3 colour = Vec3{210, 110, 45} * (1 - 0.4 * out * out) *
                          (Vec3{1, 1, 1} - Vec3{0.08, 0.3, 0.1} * shares[y * width + x]);
      for (int channel = 0; channel < 3; ++channel) {
        const double grey = text ? 255 : std::lerp(surround, colour[channel], lit) + noise * normal(random);
        *value++ = static_cast<std::uint8_t>(std::clamp(grey + 0.5, 0.0, 255.0));
      }
    }
  }
  return image;
}

}  // namespace tubula::test
