#pragma once

#include <memory>

#include "tubula/compute/context.hpp"
#include "tubula/navigate/track/strips.hpp"

namespace tubula::tracking {

/// The passes over pixels. On the GPU they are queued, and their results are there after `wait`.
class TrackerBackend {
 public:
  virtual ~TrackerBackend() = default;

  virtual Image make_frame(const Geometry& geometry, int channels) const = 0;

  /// Fills the pyramid and the thumbnail. The frame must stay as it is until `wait`.
  virtual void undistort(const Image& frame, const Undistortion& work) = 0;
  virtual void unroll(const Unrolling& work) = 0;
  /// Finds a peak for each cell, sectors fastest.
  virtual void correlate(const Unrolling& work) = 0;
  virtual void wait() = 0;

  /// Both are on the host.
  virtual const float* thumbnail() const = 0;
  virtual const Peak* peaks() const = 0;
};

std::unique_ptr<TrackerBackend> make_tracker_backend_cpu(const Context& context, const Camera& camera);
std::unique_ptr<TrackerBackend> make_tracker_backend_cuda(const Context& context, const Camera& camera);

}  // namespace tubula::tracking
