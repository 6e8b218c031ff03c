#include "tubula/navigate/tracker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "tubula/compute/dispatch.hpp"
#include "tubula/compute/timings.hpp"
#include "tubula/core/error.hpp"
#include "tubula/navigate/track/state.hpp"

namespace tubula {
namespace {

using namespace tracking;

constexpr Index kSmallestSide = 32;
constexpr Index kLargestSide = 16384;
/// How far from the view's middle the strips' pole may follow the landmark, in pixels of the view.
constexpr double kPoleRange = 0.2 * kViewSize;
constexpr double kViewMiddle = (kViewSize - 1) / 2.0;

/// The error that a match has at least, in samples. In the search, the motion still distorts the cells.
constexpr float kSearchError = 0.3F;
constexpr float kCoarseError = 0.1F;
constexpr float kFineError = 0.02F;
/// What the slack is raised to for each fit, so that new matches are not at once taken for outliers.
constexpr Slack kSearchSlack{.samples = 6, .depth = 0.25F};
constexpr float kSecondSlack = 0.5F;
constexpr float kThirdSlack = 0.2F;
constexpr int kRounds = 5;
/// After a correction of fewer samples than this another pass gains nothing, and a few rounds end the fit.
constexpr double kSettledFlow = 0.25;
constexpr int kLastRounds = 2;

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

/// One call of `Tracker::track`.
class FrameJob {
 public:
  explicit FrameJob(Tracker::State& state) : state_(state), backend_(*state.backend) {}

  Motion run(const Image& frame, double radius_mm) {
    // If anything throws, the next frame starts afresh.
    const std::optional<Legacy> before = std::exchange(state_.legacy, std::nullopt);
    state_.coarse.pass.reset();
    state_.fine.pass.reset();
    undistort(frame);
    Motion motion;
    Legacy legacy;
    if (before) {
      legacy = measure(*before, radius_mm, motion);
    } else {
      state_.judge = {};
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

  void start_pass(StripPair& strips, const Axes& pole, const EgoFit& fit) {
    const Camera& view = state_.view.camera;
    strips.pass = {.shape = strips.plan.shape,
                   .rows = strips.rows.data(),
                   .columns = strips.columns.data(),
                   .focal = static_cast<float>(view.fx),
                   .centre_x = static_cast<float>(view.cx),
                   .centre_y = static_cast<float>(view.cy),
                   .pole = pole,
                   .flight = Flight::of(fit.tube.mean, fit.step),
                   .previous_pyramid = state_.pyramids[0].data(),
                   .current_pyramid = state_.pyramids[1].data(),
                   .previous_strip = strips.previous.data(),
                   .current_strip = strips.current.data(),
                   .has_previous = strips.pass.has_value(),
                   .first_peak = &strips == &state_.fine ? kCoarseStrip.cells() : 0};
    end_stage("fit");
    backend_.unroll(*strips.pass);
    end_stage(state_.context, "unroll");
    backend_.correlate(*strips.pass);
    end_stage(state_.context, "correlate");
  }

  Matches matches(const StripPair& strips, float least_error) const {
    return matches_of(strips.plan, *strips.pass, backend_.peaks() + strips.pass->first_peak, least_error);
  }

  /// A wide search from rest, so that no earlier motion can carry on unseen. Then one or two passes that
  /// unroll the current frame by the motion found so far, and measure what is left.
  Legacy measure(const Legacy& before, double radius_mm, Motion& motion) {
    const Axes pole = pole_for(before.landmark);
    EgoFit fit{.tube = before.tube, .slack = kSearchSlack};
    MatchTable table;
    const auto fit_to = [&](const Matches& coarse, const Matches& fine, float least_slack) {
      table.assign(coarse.found, fine.found);
      fit.slack.samples = std::max(fit.slack.samples, least_slack);
      refine(fit, table, before.tube, kRounds);
    };
    start_pass(state_.coarse, pole, fit);
    backend_.wait();
    fit_to(matches(state_.coarse, kSearchError), {}, kSearchSlack.samples);

    start_pass(state_.coarse, pole, fit);
    start_pass(state_.fine, pole, fit);
    Legacy legacy{.landmark = sight(before.landmark)};
    backend_.wait();
    const Matches coarse = matches(state_.coarse, kCoarseError);
    Matches fine = matches(state_.fine, kFineError);
    const Pose searched = fit.step;
    fit_to(coarse, fine, kSecondSlack);

    if (flow_between(searched, fit.step) > kSettledFlow) {
      start_pass(state_.fine, pole, fit);
      backend_.wait();
      fine = matches(state_.fine, kFineError);
      fit_to(coarse, fine, kThirdSlack);
    } else {
      refine(fit, table, before.tube, kLastRounds);
    }

    motion.confidence =
        state_.judge.confidence_in({table, fit, fine.detail, legacy.landmark.kind, backend_.thumbnail()});
    legacy.tube = vague_tube(direction_of(legacy.landmark));
    if (motion.confidence == 0) return legacy;
    legacy.tube = carried_on(fit, legacy.tube);
    motion.shift_mm = fit.step.position * radius_mm;
    motion.turn_deg = turn_between({}, fit.step) * (180 / std::numbers::pi);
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

Image Tracker::make_frame(int channels) const {
  if (channels != 1 && channels != 3)
    throw Error(ErrorKind::usage, fmt::format("a frame has 1 or 3 channels, not {}", channels));
  const Camera& camera = state_->camera;
  return state_->backend->make_frame({.size = {camera.width, camera.height, 1}, .units = Units::pixels},
                                     channels);
}

void Tracker::reset() {
  state_->legacy.reset();
}

}  // namespace tubula
