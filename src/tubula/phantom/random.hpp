#pragma once

#include <cmath>
#include <cstdint>

#include "tubula/core/vector_math.hpp"

namespace tubula {

/// SplitMix64, with its own distributions because those of the standard library differ between platforms.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  /// An independent generator for each `stream`. This one does not advance.
  Random fork(std::uint64_t stream) const { return Random(mix(mix(state_ + kStride) + stream)); }

  double uniform(double low, double high) {
    state_ += kStride;
    return low + (high - low) * (static_cast<double>(mix(state_) >> 11) * 0x1p-53);
  }

  Index below(std::size_t count) { return static_cast<Index>(uniform(0, static_cast<double>(count))); }

  /// Standard normal, by Marsaglia's polar method.
  double normal() {
    has_spare_ = !has_spare_;
    if (!has_spare_) return spare_;
    while (true) {
      const double x = uniform(-1, 1);
      const double y = uniform(-1, 1);
      const double square = x * x + y * y;
      if (square >= 1 || square == 0) continue;
      const double factor = std::sqrt(-2 * std::log(square) / square);
      spare_ = y * factor;
      return x * factor;
    }
  }

  Vec3 in_box(const Vec3& low, const Vec3& high) {
    return {uniform(low.x, high.x), uniform(low.y, high.y), uniform(low.z, high.z)};
  }

  Vec3 direction() { return normalized(Vec3{normal(), normal(), normal()}); }

  Vec3 direction_across(const Vec3& axis) { return normalized(cross(axis, direction())); }

 private:
  static constexpr std::uint64_t kStride = 0x9E3779B97F4A7C15;

  static std::uint64_t mix(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
  }

  std::uint64_t state_;
  double spare_ = 0;
  bool has_spare_ = false;
};

}  // namespace tubula
