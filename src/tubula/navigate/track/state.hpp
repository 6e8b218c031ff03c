#pragma once

#include <array>
#include <memory>
#include <optional>

#include "tubula/compute/memory.hpp"
#include "tubula/navigate/track/backend.hpp"
#include "tubula/navigate/track/confidence.hpp"
#include "tubula/navigate/track/ego_fit.hpp"
#include "tubula/navigate/track/repeats.hpp"

namespace tubula {

namespace tracking {

/// The strips of one shape on the device.
struct StripPair {
  StripPlan plan;
  Buffer<StripRow> rows;
  Buffer<float> columns;
  Buffer<float> previous;
  Buffer<float> current;

  /// The newest frame's latest pass over these strips, if it had a frame before it.
  std::optional<Unrolling> pass;

  StripPair(const Context& context, const StripShape& shape, const ViewPlan& view);
};

/// What one frame leaves for the next, besides its view.
struct CarriedState {
  Detection landmark;
  TubeBelief tube;
};

}  // namespace tracking

struct Tracker::State {
  Context context;
  Camera camera;
  tracking::ViewPlan view;
  Buffer<float> table;
  Buffer<float> luminance;
  std::array<Buffer<float>, 2> pyramids;  ///< The previous frame's and the newest.
  tracking::StripPair coarse;
  tracking::StripPair fine;
  std::unique_ptr<tracking::TrackerBackend> backend;
  std::optional<tracking::CarriedState> carried;
  tracking::ConfidenceEstimator estimator;
  tracking::RepeatDetector repeats;

  State(const Context& model, const Camera& frame_camera);

  /// The newest frame as `view.camera` sees it, on the device. See view.hpp.
  const float* newest_view() const { return pyramids[1].data() + tracking::level_start(0); }
};

}  // namespace tubula
