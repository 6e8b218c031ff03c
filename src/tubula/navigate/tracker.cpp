#include "tubula/navigate/tracker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "tubula/compute/dispatch.hpp"
#include "tubula/compute/timings.hpp"
#include "tubula/core/error.hpp"
#include "tubula/navigate/tracker_state.hpp"

namespace tubula {
namespace {

using namespace tracking;

constexpr Index kSmallestSide = 32;
constexpr Index kLargestSide = 16384;
/// How far from the view's middle the strips' pole may follow the landmark, in pixels of the view.
constexpr double kPoleRange = 0.2 * kViewSize;
constexpr double kViewMiddle = (kViewSize - 1) / 2.0;

/// The error that a match has at least, in samples. Coarse cells are distorted by the motion yet unknown.
constexpr float kCoarseError = 0.3F;
constexpr float kFineError = 0.02F;
constexpr Slack kFirstSlack{.samples = 6, .depth = 0.25F};
constexpr int kCoarseRounds = 6;
constexpr int kFineRounds = 5;
/// Below this a motion is more likely invented than measured.
constexpr double kLeastConfidence = 0.1;

const Camera& checked(const Camera& camera) {
  if (std::min(camera.width, camera.height) < kSmallestSide ||
      std::max(camera.width, camera.height) > kLargestSide) {
    throw Error(ErrorKind::input,
                fmt::format("frames of {}x{} pixels cannot be tracked; each side needs {} to {}",
                            camera.width, camera.height, kSmallestSide, kLargestSide));
  }
  double sum = camera.fx + camera.fy + camera.cx + camera.cy;
  for (const double coefficient : camera.distortion) sum += coefficient;
  if (!std::isfinite(sum) || camera.fx <= 0 || camera.fy <= 0)
    throw Error(ErrorKind::input,
                "the camera needs finite numbers and positive focal lengths; check its calibration");
  return camera;
}

void check_frame(const Tracker::State& state, const Image& frame) {
  if (frame.empty() || frame.type() != PixelType::uint8 || (frame.channels() != 1 && frame.channels() != 3))
    throw Error(ErrorKind::input, "a frame must be a grey or RGB picture of type uint8; convert it first");
  const Index3 size = frame.geometry().size;
  if (size != Index3{state.camera.width, state.camera.height, 1}) {
    throw Error(
        ErrorKind::input,
        fmt::format("the frame has {}x{}x{} pixels, but the camera {}x{}; resize or crop the camera to match",
                    size.x, size.y, size.z, state.camera.width, state.camera.height));
  }
  if (frame.device() == Device::cuda && state.context.device() != Device::cuda)
    throw Error(ErrorKind::usage,
                "the frame is on the GPU, but the tracker is not; copy it to the host first");
}

double ramp(double value, double zero_at, double one_at) {
  return std::clamp((value - zero_at) / (one_at - zero_at), 0.0, 1.0);
}

/// One call of `Tracker::track`.
class FrameJob {
 public:
  explicit FrameJob(Tracker::State& state) : state_(state), backend_(*state.backend) {}

  Motion run(const Image& frame, double radius_mm) {
    // If anything throws, the next frame starts afresh.
    const std::optional<Legacy> before = std::exchange(state_.legacy, std::nullopt);
    state_.last_pass.reset();
    undistort(frame);
    Motion motion;
    Legacy legacy;
    if (before) {
      legacy = measure(*before, radius_mm, motion);
    } else {
      backend_.wait();
      legacy.landmark = sight({});
      legacy.tube = vague_tube(direction_of(legacy.landmark));
    }
    motion.landmark = legacy.landmark.kind;
    motion.flare_px = state_.camera.project(direction_of(legacy.landmark));
    state_.legacy = legacy;
    end_stage("fit");
    return motion;
  }

 private:
  void undistort(const Image& frame) {
    std::swap(state_.pyramids[0], state_.pyramids[1]);
    const ViewPlan& view = state_.view;
    backend_.undistort(
        frame, {static_cast<int>(state_.camera.width), frame.channels(), view.block, view.columns, view.rows,
                state_.table.data(), state_.luminance.data(), state_.pyramids[1].data()});
    end_stage(state_.context, "undistort");
  }

  Sighting sight(const Sighting& before) const {
    PicturePoint expected{kViewMiddle, kViewMiddle};
    if (before.kind != Landmark::none)
      expected = {(before.place.x + kViewMiddle) / 2, (before.place.y + kViewMiddle) / 2};
    const Sighting sighting = find_landmark(backend_.thumbnail(), expected);
    end_stage("flare");
    return sighting;
  }

  Vec3 ray_at(const PicturePoint& place) const {
    const Camera& view = state_.view.camera;
    return {(place.x - view.cx) / view.fx, (place.y - view.cy) / view.fy, 1};
  }

  Vec3 direction_of(const Sighting& landmark) const {
    return landmark.kind == Landmark::none ? Vec3{0, 0, 1} : ray_at(landmark.place);
  }

  /// Toward the landmark, but not so far aside that the strips would miss much of the view.
  Axes pole_for(const Sighting& landmark) const {
    Vec3 aside;
    if (landmark.kind != Landmark::none)
      aside = {landmark.place.x - kViewMiddle, landmark.place.y - kViewMiddle, 0};
    aside = aside * (kPoleRange / std::max(kPoleRange, norm(aside)));
    const Vec3 ahead = normalized(ray_at({kViewMiddle + aside.x, kViewMiddle + aside.y}));
    const Vec3 right = normalized(cross(Vec3{0, 1, 0}, ahead));
    return Axes::of({.right = right, .down = cross(ahead, right), .ahead = ahead});
  }

  void start_pass(const StripPair& strips, const Axes& pole, const EgoFit& fit) {
    const Camera& view = state_.view.camera;
    const bool again = state_.last_pass && state_.last_pass->previous_strip == strips.previous.data();
    state_.last_pass = {strips.plan.shape,
                        strips.rows.data(),
                        strips.columns.data(),
                        static_cast<float>(view.fx),
                        static_cast<float>(view.cx),
                        static_cast<float>(view.cy),
                        pole,
                        Flight::of(fit.tube.mean, fit.step),
                        state_.pyramids[0].data(),
                        state_.pyramids[1].data(),
                        strips.previous.data(),
                        strips.current.data(),
                        again};
    end_stage("fit");
    backend_.unroll(*state_.last_pass);
    end_stage(state_.context, "unroll");
    backend_.correlate(*state_.last_pass);
    end_stage(state_.context, "correlate");
  }

  Matches finish_pass(const StripPair& strips, float least_error) const {
    backend_.wait();
    const auto cells = static_cast<std::size_t>(strips.plan.shape.cells());
    return matches_of(strips.plan, *state_.last_pass, {backend_.peaks(), cells}, least_error);
  }

  Legacy measure(const Legacy& before, double radius_mm, Motion& motion) {
    const Axes pole = pole_for(before.landmark);
    // The search starts from rest, so that no earlier motion can carry on unseen.
    EgoFit fit{.tube = before.tube, .slack = kFirstSlack};
    start_pass(state_.coarse, pole, fit);
    const Matches coarse = finish_pass(state_.coarse, kCoarseError);
    MatchTable table;
    table.add(coarse.found);
    refine(fit, table, before.tube, kCoarseRounds);

    Legacy legacy;
    Matches fine;
    const int passes = 2;
    for (int pass = 0; pass < passes; ++pass) {
      start_pass(state_.fine, pole, fit);
      if (pass == 0) legacy.landmark = sight(before.landmark);
      fine = finish_pass(state_.fine, kFineError);
      table = {};
      table.add(coarse.found);
      table.add(fine.found);
      fit.slack.samples = std::max(fit.slack.samples, pass == 0 ? 0.5F : 0.1F);
      refine(fit, table, before.tube, kFineRounds);
    }

    double support[2] = {};
    for (int i = 0; i < table.count; ++i) {
      const bool f = i >= std::ssize(coarse.found);
      support[f] += table.quality[i] * ramp(table.agreement[i], 0.25, 0.6);
    }
    const double confidence = ramp(std::max(support[0] / 32, support[1] / 80), 0.05, 0.45);
    const TubeBelief vague = vague_tube(direction_of(legacy.landmark));
    legacy.tube = vague;
    if (!(confidence >= kLeastConfidence)) return legacy;
    legacy.tube = carried_on(fit, vague);
    motion.shift_mm = fit.step.position * radius_mm;
    motion.turn_deg = turn_between({}, fit.step) * (180 / std::numbers::pi);
    motion.confidence = confidence;
    return legacy;
  }

  Tracker::State& state_;
  TrackerBackend& backend_;
};

}  // namespace

StripPair::StripPair(const Context& context, const StripShape& shape, const ViewPlan& view)
    : plan(shape, view),
      rows(context, plan.rows),
      columns(context, plan.columns),
      previous(context, shape.stored_size(), Fill::zeros),
      current(context, shape.stored_size(), Fill::zeros) {}

Tracker::State::State(const Context& model, const Camera& frame_camera)
    : context(model),
      camera(checked(frame_camera)),
      view(plan_view(camera)),
      table(context, view.table),
      luminance(context, Index{view.columns} * view.rows),
      pyramids{Buffer<float>(context, level_start(kLevels), Fill::zeros),
               Buffer<float>(context, level_start(kLevels), Fill::zeros)},
      coarse(context, kCoarseStrip, view),
      fine(context, kFineStrip, view),
      backend(TUBULA_DISPATCH(make_tracker_backend, context, camera)) {}

Tracker::Tracker(const Context& context, const Camera& camera)
    : state_(std::make_unique<State>(context, camera)) {}
Tracker::Tracker(Tracker&&) noexcept = default;
Tracker& Tracker::operator=(Tracker&&) noexcept = default;
Tracker::~Tracker() = default;

Motion Tracker::track(const Image& frame, double radius_mm) {
  check_frame(*state_, frame);
  if (!std::isfinite(radius_mm) || radius_mm <= 0)
    throw Error(ErrorKind::usage,
                fmt::format("the airway's radius must be a positive number, not {}", radius_mm));
  return FrameJob(*state_).run(frame, radius_mm);
}

void Tracker::reset() {
  state_->legacy.reset();
  state_->last_pass.reset();
}

}  // namespace tubula
