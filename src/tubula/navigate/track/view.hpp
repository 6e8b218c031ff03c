#pragma once

// The view: a frame's luminance as a square pinhole picture of a fixed size, and halved copies of it. A
// negative value is masked: it is the surround, a glint, or not in the frame.

#include <cstdint>
#include <vector>

#include "tubula/core/camera.hpp"

namespace tubula::tracking {

inline constexpr int kViewSize = 256;
inline constexpr int kViewPixels = kViewSize * kViewSize;
inline constexpr int kLevels = 4;
/// The thumbnail, in which the landmark is sought, has the mean luminance of blocks, masked or not.
inline constexpr int kThumbnailBlock = 4;
inline constexpr int kThumbnailSize = kViewSize / kThumbnailBlock;
inline constexpr int kThumbnailPixels = kThumbnailSize * kThumbnailSize;

/// Where a level starts in the pyramid. Two rows of zeros lie around each, for filters to run into.
constexpr int level_start(int level) {
  int start = 2 * kViewSize;
  for (int i = 0; i < level; ++i) start += (kViewPixels >> 2 * i) + 2 * kViewSize;
  return start;
}

/// How one camera's frames become views.
struct ViewPlan {
  Camera camera;     ///< The view's, which has no distortion.
  double reach = 0;  ///< The tangent of the angle from the axis to the frame's nearer edges.
  int block = 1;     ///< The luminance is first averaged over square blocks with this side.
  int columns = 0;   ///< Of those blocks.
  int rows = 0;
  /// For each pixel of the view, its x among the blocks, and then likewise its y. x is -1 outside the frame.
  std::vector<float> table;
};

ViewPlan plan_view(const Camera& camera);

/// The work of turning a frame into a view. All pointers are on the device.
struct Undistortion {
  int width = 0;  ///< Of the frame.
  int channels = 0;
  int block = 1;
  int columns = 0;
  int rows = 0;
  const float* table = nullptr;
  float* luminance = nullptr;  ///< Of the blocks.
  float* pyramid = nullptr;
};

}  // namespace tubula::tracking
