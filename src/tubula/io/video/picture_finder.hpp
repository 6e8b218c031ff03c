#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "tubula/core/camera.hpp"

namespace tubula {

/// Finds the scope's picture among the panels, text and other cameras of a recording. It is the part that
/// changes as a whole, and it ends where the frames stay black or where an edge stays in place.
class PictureFinder {
 public:
  /// `channels` is 1 or 3.
  PictureFinder(Index width, Index height, int channels);

  /// Takes a frame, unless it looks like the last one that was taken.
  void add(const std::uint8_t* pixels);
  /// Whether more frames would tell nothing new.
  bool has_enough() const { return has_enough_; }

  /// The box around the picture. Nothing if no part of the frames has changed as a picture does.
  std::optional<PictureCrop> picture() const;

 private:
  class Layout;

  bool shows_change(const std::uint8_t* pixels);

  Index width_;
  Index height_;
  int channels_;
  int frames_ = 0;
  bool has_enough_ = false;
  std::vector<std::uint8_t> probes_;  ///< A few bytes of the last frame.
  // For each pixel, over the frames.
  std::vector<std::uint8_t> darkest_;
  std::vector<std::uint8_t> brightest_;
  std::vector<std::uint16_t> redness_;               ///< The sum of red's excess over green.
  std::array<std::vector<std::uint16_t>, 2> steps_;  ///< The summed differences to the right, and downward.
};

}  // namespace tubula
