#pragma once

#include <array>
#include <span>
#include <vector>

#include "tubula/compute/memory.hpp"
#include "tubula/core/camera.hpp"
#include "tubula/navigate/register/match_backend.hpp"
#include "tubula/render/scene/viewpoint.hpp"

namespace tubula {

/// A frame as a pinhole camera of few cells would see it.
struct FrameGrid {
  Lens lens;
  MatchJob job;       ///< Without any views.
  double energy = 0;  ///< The misfit of an evenly grey view.
  /// A misfit that even the right view has. It keeps a bare wall from passing for a perfect match.
  double noise = 0;
  double usable = 0;  ///< The number of cells that count.
  Buffer<float> gazes;
  Buffer<float> values;
};

/// Takes the frames of a video to grids, without distortion, glare and the black surround.
class FramePooler {
 public:
  FramePooler(const Context& context, const Camera& camera);

  /// `frame` is on the context's device. Returns whether enough of it can be used.
  bool take(const Image& frame);

  const FrameGrid& coarse() const { return coarse_; }
  const FrameGrid& fine() const { return fine_; }
  /// Where the lumen leads, in camera axes.
  const Vec3& opening() const { return opening_; }

 private:
  void tabulate(int channels);
  std::vector<bool> surround() const;

  Context context_;
  Camera camera_;
  FrameGrid coarse_;
  FrameGrid fine_;
  int channels_ = 0;
  Buffer<std::int32_t> offsets_;
  std::vector<bool> in_picture_;
  std::vector<float> brightest_;  ///< What each fine cell has shown lately.
  Vec3 opening_;
};

/// The direction of the middle of a picture's dark part. Cells with a weight of 0 are left out.
Vec3 darkest_direction(const Lens& lens, std::span<const float> brightness, std::span<const float> weights);

}  // namespace tubula
