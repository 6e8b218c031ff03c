#include "tubula/navigate/track/repeats.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tubula::tracking {
namespace {

/// A repeat differs by less than a share of the recent real changes, within bounds in grey levels.
struct RepeatLimit {
  float share;
  float least;
  float most;
};

/// A scope at rest has a sensor's fresh noise, which is more than this.
constexpr RepeatLimit kFirstRepeat{0.12F, 0.02F, 0.3F};
/// A key frame draws a frozen picture anew, with other faults.
constexpr RepeatLimit kFrozenRepeat{0.5F, 0.02F, 1.5F};
/// Per new frame, so that one small change does not set the measure.
constexpr float kChangeDecay = 0.7F;

}  // namespace

float change_between(const float* before, const float* after) {
  // Sums by column let the compiler use vectors.
  std::array<float, kThumbnailSize> sums{};
  for (int row = 0; row < kThumbnailPixels; row += kThumbnailSize) {
    for (int x = 0; x < kThumbnailSize; ++x) sums[x] += std::abs(after[row + x] - before[row + x]);
  }
  return std::accumulate(sums.begin(), sums.end(), 0.0F) / kThumbnailPixels;
}

void RepeatDetector::start(const float* thumbnail) {
  std::copy_n(thumbnail, kThumbnailPixels, newest_.begin());
  usual_change_ = 0;
  was_repeat_ = false;
}

bool RepeatDetector::is_repeat(const float* thumbnail) {
  const float change = change_between(newest_.data(), thumbnail);
  const RepeatLimit& limit = was_repeat_ ? kFrozenRepeat : kFirstRepeat;
  was_repeat_ = change < std::clamp(limit.share * usual_change_, limit.least, limit.most);
  if (was_repeat_) return true;
  std::copy_n(thumbnail, kThumbnailPixels, newest_.begin());
  usual_change_ = std::max(change, kChangeDecay * usual_change_);
  return false;
}

}  // namespace tubula::tracking
