#pragma once

#include <array>

#include "tubula/navigate/track/view.hpp"

namespace tubula::tracking {

/// The mean difference between two thumbnails, in grey levels.
float change_between(const float* before, const float* after);

/// Tells the frames that repeat the last new one, though compression may have changed them a little.
class RepeatDetector {
 public:
  void start(const float* thumbnail);
  bool is_repeat(const float* thumbnail);

 private:
  std::array<float, kThumbnailPixels> newest_{};
  float usual_change_ = 0;  ///< From one new frame to the next, lately.
  bool was_repeat_ = false;
};

}  // namespace tubula::tracking
