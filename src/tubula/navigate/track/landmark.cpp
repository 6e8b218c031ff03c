#include "tubula/navigate/track/confidence.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "tubula/navigate/track/view.hpp"

namespace tubula::tracking {
namespace {

// Places and lengths here are in pixels of the thumbnail.
constexpr int kSize = kThumbnailSize;
constexpr int kLumenReach = 12;
constexpr std::array kFlareRings{3, 6, 10};
constexpr float kWindowSigma = 22;
/// A lumen is darker than this share of the median.
constexpr float kLumenShade = 0.75F;
/// Masked black counts as 1.
constexpr float kUnlit = 2;

/// The field of view as a run in each row. It takes in the lumen, which may be as black as the surround.
struct Field {
  std::array<int, kSize> first{};
  std::array<int, kSize> end{};

  bool holds(int x, int y) const { return y >= 0 && y < kSize && x >= first[y] && x < end[y]; }
};

/// Less its rim, which is part black.
Field field_of(const float* picture) {
  Field lit;
  for (int y = 0; y < kSize; ++y) {
    const float* row = picture + y * kSize;
    int& first = lit.first[y];
    int& end = lit.end[y] = kSize;
    while (first < kSize && row[first] < kUnlit) ++first;
    while (end > 0 && row[end - 1] < kUnlit) --end;
  }
  Field field;
  for (int y = 1; y + 1 < kSize; ++y) {
    field.first[y] = std::max({lit.first[y - 1], lit.first[y], lit.first[y + 1]}) + 1;
    field.end[y] = std::min({lit.end[y - 1], lit.end[y], lit.end[y + 1]}) - 1;
  }
  return field;
}

/// A Gaussian, as the product of a factor for each axis.
struct Window {
  std::array<float, kSize> across{};
  std::array<float, kSize> down{};

  explicit Window(const PicturePoint& centre) {
    const auto bell = [](double distance) {
      return std::exp(static_cast<float>(distance * distance) / (-2 * kWindowSigma * kWindowSigma));
    };
    for (int i = 0; i < kSize; ++i) {
      across[i] = bell(i - centre.x);
      down[i] = bell(i - centre.y);
    }
  }
  float at(int x, int y) const { return across[x] * down[y]; }
};

class Search {
 public:
  Search(const float* picture, const PicturePoint& expected)
      : picture_(picture), field_(field_of(picture)), window_(expected), median_(median()) {}

  Detection landmark() const {
    const Spot darkest = darkest_spot();
    const bool has_lumen = darkest.merit > 0 && darkest.level < kLumenShade * median_;
    // A glint on the wall has lit wall around it.
    const float ceiling = has_lumen ? (darkest.level + 2 * median_) / 3 : 1.1F * median_;
    if (const Spot flare = brightest_spot(ceiling); flare.merit > 0)
      return {Landmark::flare, centre_of(flare, flare.reach, flare.level, 1)};
    if (!has_lumen) return {};
    const float level = darkest.level + (median_ - darkest.level) / 4;
    const PicturePoint rough = centre_of(darkest, kLumenReach, level, -1);
    const Spot nearer{static_cast<int>(std::lround(rough.x)), static_cast<int>(std::lround(rough.y))};
    return {Landmark::lumen, centre_of(nearer, kLumenReach, level, -1)};
  }

 private:
  struct Spot {
    int x = 0;
    int y = 0;
    float merit = 0;
    float level = 0;
    int reach = 0;
  };

  float at(int x, int y) const { return picture_[y * kSize + x]; }

  float median() const {
    std::array<int, 256> counts{};
    int left = 0;
    for (int y = 0; y < kSize; y += 2) {
      for (int x = field_.first[y]; x < field_.end[y]; x += 2, ++left)
        ++counts[std::min(static_cast<int>(at(x, y)), 255)];
    }
    int level = 0;
    for (left /= 2; left > counts[level]; ++level) left -= counts[level];
    return static_cast<float>(level);
  }

  /// Of 4x4 pixels. Its level is their mean.
  Spot darkest_spot() const {
    Spot best;
    for (int y = 2; y + 2 < kSize; y += 2) {
      const int end = std::min(field_.end[y - 2], field_.end[y + 1]) - 1;
      for (int x = std::max(field_.first[y - 2], field_.first[y + 1]) + 2; x < end; x += 2) {
        float sum = 0;
        for (int row = y - 2; row < y + 2; ++row)
          sum += (at(x - 2, row) + at(x - 1, row)) + (at(x, row) + at(x + 1, row));
        const float depth = median_ - sum / 16;
        // Cubed, so that the window chooses between lumens but hardly pulls on one.
        const float merit = depth * depth * depth * window_.at(x, y);
        if (merit > best.merit) best = {x, y, merit, sum / 16};
      }
    }
    return best;
  }

  /// The peak highest above a ring around it whose mean is under `ceiling`. Its level is halfway up.
  Spot brightest_spot(float ceiling) const {
    const float least_height = std::max(12.0F, median_ / 4);
    Spot best;
    for (int y = 1; y + 1 < kSize; ++y) {
      std::array<int, kSize> is_top{};
      for (int x = 1; x + 1 < kSize; ++x) {
        const float beside =
            std::max(std::max(at(x - 1, y), at(x + 1, y)), std::max(at(x, y - 1), at(x, y + 1)));
        is_top[x] = static_cast<int>(at(x, y) >= beside);
      }
      for (int x = field_.first[y]; x < field_.end[y]; ++x) {
        if (is_top[x] == 0 || at(x, y) < least_height) continue;
        for (const int radius : kFlareRings) {
          const std::optional<Ring> ring = ring_at(x, y, radius, at(x, y) - least_height);
          if (!ring || ring->mean > ceiling || at(x, y) < 1.5F * ring->highest) continue;
          const float merit = (at(x, y) - ring->highest) * (ceiling - ring->mean) * window_.at(x, y);
          if (merit > best.merit) best = {x, y, merit, (2 * ring->highest + at(x, y)) / 3, radius};
        }
      }
    }
    return best;
  }

  struct Ring {
    float mean = 0;
    float highest = 0;
  };

  /// None if it leaves the field or rises above `limit`.
  std::optional<Ring> ring_at(int x, int y, int radius, float limit) const {
    constexpr std::array<int, 10> kTenths{10, 7, 0, -7, -10, -7, 0, 7, 10, 7};
    Ring ring;
    for (int i = 0; i < 8; ++i) {
      const int column = x + radius * kTenths[i] / 10;
      const int row = y + radius * kTenths[i + 2] / 10;
      if (!field_.holds(column, row) || at(column, row) > limit) return std::nullopt;
      ring.mean += at(column, row) / 8;
      ring.highest = std::max(ring.highest, at(column, row));
    }
    return ring;
  }

  /// The centroid of what lies above `level` near a spot, or below it if `sign` is -1.
  PicturePoint centre_of(const Spot& spot, int reach, float level, float sign) const {
    float weights = 1e-6F;
    float across = 0;
    float down = 0;
    for (int y = std::max(spot.y - reach, 0); y <= std::min(spot.y + reach, kSize - 1); ++y) {
      const int half = static_cast<int>(std::sqrt(reach * reach - (y - spot.y) * (y - spot.y)));
      for (int x = std::max(spot.x - half, field_.first[y]); x < std::min(spot.x + half + 1, field_.end[y]);
           ++x) {
        const float weight = std::max(sign * (at(x, y) - level), 0.0F);
        weights += weight;
        across += weight * static_cast<float>(x - spot.x);
        down += weight * static_cast<float>(y - spot.y);
      }
    }
    return {spot.x + static_cast<double>(across / weights), spot.y + static_cast<double>(down / weights)};
  }

  const float* picture_;
  Field field_;
  Window window_;
  float median_;
};

}  // namespace

Detection find_landmark(const float* thumbnail, const PicturePoint& expected) {
  constexpr double kFirstCentre = (kThumbnailBlock - 1) / 2.0;
  const PicturePoint centre{(expected.x - kFirstCentre) / kThumbnailBlock,
                            (expected.y - kFirstCentre) / kThumbnailBlock};
  const Detection found = Search(thumbnail, centre).landmark();
  return {found.kind,
          {found.place.x * kThumbnailBlock + kFirstCentre, found.place.y * kThumbnailBlock + kFirstCentre}};
}

}  // namespace tubula::tracking
