#include "tubula/navigate/tracker.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "tubula/compute/dispatch.hpp"
#include "tubula/compute/timings.hpp"
#include "tubula/core/message.hpp"
#include "tubula/navigate/track/state.hpp"

namespace tubula {
namespace {

using namespace tracking;

constexpr struct TrackerParameters {
  double pole_range_pixels = 0.2 * kViewSize;  ///< Further from the middle, the strips would miss the view.
  float search_error_samples = 0.3F;  ///< The least error of a match while motion distorts the cells,
  float coarse_error_samples = 0.1F;  ///< then in the coarse strip,
  float fine_error_samples = 0.02F;   ///< and in the fine one.
  float second_noise_samples = 0.5F;  ///< Raised to this, so that new matches are not outliers at once.
  float third_noise_samples = 0.2F;
  int rounds = 5;                 ///< Of reweighted least squares, in each pass.
  double settled_samples = 0.25;  ///< After a smaller correction another pass gains nothing,
  int last_rounds = 2;            ///< and so many rounds end the fit.
} kTracker;

constexpr Index kSmallestSide = 32;
constexpr Index kLargestSide = 16384;
constexpr double kViewMiddle = (kViewSize - 1) / 2.0;

/// What the model noise is raised to for each fit, so that new matches are not at once taken for outliers.
constexpr ModelNoise kSearchNoise{.samples = 6, .depth = 0.25F};

const Camera& checked(const Camera& camera) {
  if (std::min(camera.width, camera.height) < kSmallestSide ||
      std::max(camera.width, camera.height) > kLargestSide) {
    throw input_error("frames of {}x{} pixels cannot be tracked; each side needs {} to {}", camera.width,
                      camera.height, kSmallestSide, kLargestSide);
  }
  double sum = camera.fx + camera.fy + camera.cx + camera.cy;
  for (const double coefficient : camera.distortion) sum += coefficient;
  if (!std::isfinite(sum) || camera.fx <= 0 || camera.fy <= 0)
    throw input_error("the camera needs finite numbers and positive focal lengths; check its calibration");
  return camera;
}

void check_frame(const Tracker::State& state, const Image& frame) {
  if (frame.empty() || frame.type() != PixelType::uint8 || (frame.channels() != 1 && frame.channels() != 3))
    throw input_error("a frame must be a grey or RGB picture of type uint8; convert it first");
  const Index3 size = frame.geometry().size;
  if (size != Index3{state.camera.width, state.camera.height, 1}) {
    throw input_error(
        "the frame has {}x{}x{} pixels, but the camera {}x{}; resize or crop the camera to match", size.x,
        size.y, size.z, state.camera.width, state.camera.height);
  }
  if (frame.device() == Device::cuda && state.context.device() != Device::cuda)
    throw usage_error("the frame is on the GPU, but the tracker is not; copy it to the host first");
}

/// One call of `Tracker::track`.
class FrameJob {
 public:
  explicit FrameJob(Tracker::State& state) : state_(state), backend_(*state.backend) {}

  Motion run(const Image& frame, double radius_mm) {
    // If anything throws, the next frame starts afresh.
    const std::optional<CarriedState> before = std::exchange(state_.carried, std::nullopt);
    state_.coarse.pass.reset();
    state_.fine.pass.reset();
    undistort(frame);
    Motion motion;
    CarriedState carried;
    if (before) {
      carried = measure(*before, radius_mm, motion);
    } else {
      state_.estimator = {};
      backend_.wait();
      state_.repeats.start(backend_.thumbnail());
      carried.landmark = detect_landmark({});
      carried.tube = prior_tube(direction_of(carried.landmark));
    }
    motion.landmark = carried.landmark.kind;
    motion.flare_px = state_.camera.project(direction_of(carried.landmark));
    state_.carried = carried;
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

  Detection detect_landmark(const Detection& before) const {
    PicturePoint expected{kViewMiddle, kViewMiddle};
    if (before.kind != Landmark::none)
      expected = {(before.place.x + kViewMiddle) / 2, (before.place.y + kViewMiddle) / 2};
    const Detection detection = find_landmark(backend_.thumbnail(), expected);
    end_stage("flare");
    return detection;
  }

  Vec3 ray_at(const PicturePoint& place) const {
    const Camera& view = state_.view.camera;
    return {(place.x - view.cx) / view.fx, (place.y - view.cy) / view.fy, 1};
  }

  Vec3 direction_of(const Detection& landmark) const {
    return landmark.kind == Landmark::none ? Vec3{0, 0, 1} : ray_at(landmark.place);
  }

  /// Toward the landmark, but not so far aside that the strips would miss much of the view.
  Axes pole_for(const Detection& landmark) const {
    Vec3 aside;
    if (landmark.kind != Landmark::none)
      aside = {landmark.place.x - kViewMiddle, landmark.place.y - kViewMiddle, 0};
    aside = aside * (kTracker.pole_range_pixels / std::max(kTracker.pole_range_pixels, norm(aside)));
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
                   .model = StepModel::of(fit.tube.mean, fit.step),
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
  CarriedState measure(const CarriedState& before, double radius_mm, Motion& motion) {
    const Axes pole = pole_for(before.landmark);
    EgoFit fit{.tube = before.tube, .model_noise = kSearchNoise};
    MatchTable table;
    const auto fit_to = [&](const Matches& coarse, const Matches& fine, float least_noise) {
      table.assign(coarse.found, fine.found);
      fit.model_noise.samples = std::max(fit.model_noise.samples, least_noise);
      refine(fit, table, before.tube, kTracker.rounds);
    };
    start_pass(state_.coarse, pole, fit);
    backend_.wait();
    motion.repeated = state_.repeats.is_repeat(backend_.thumbnail());
    if (motion.repeated) {
      std::swap(state_.pyramids[0], state_.pyramids[1]);
      return before;
    }
    fit_to(matches(state_.coarse, kTracker.search_error_samples), {}, kSearchNoise.samples);

    start_pass(state_.coarse, pole, fit);
    start_pass(state_.fine, pole, fit);
    CarriedState carried{.landmark = detect_landmark(before.landmark)};
    backend_.wait();
    const Matches coarse = matches(state_.coarse, kTracker.coarse_error_samples);
    Matches fine = matches(state_.fine, kTracker.fine_error_samples);
    const Pose searched = fit.step;
    fit_to(coarse, fine, kTracker.second_noise_samples);

    if (flow_between(searched, fit.step) > kTracker.settled_samples) {
      start_pass(state_.fine, pole, fit);
      backend_.wait();
      fine = matches(state_.fine, kTracker.fine_error_samples);
      fit_to(coarse, fine, kTracker.third_noise_samples);
    } else {
      refine(fit, table, before.tube, kTracker.last_rounds);
    }

    motion.confidence = state_.estimator.confidence_in(
        {table, fit, fine.detail, carried.landmark.kind, backend_.thumbnail()});
    carried.tube = prior_tube(direction_of(carried.landmark));
    if (motion.confidence == 0) return carried;
    carried.tube = propagated(fit, carried.tube);
    motion.shift_mm = fit.step.position * radius_mm;
    motion.turn_deg = turn_between({}, fit.step) * (180 / std::numbers::pi);
    return carried;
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
    throw usage_error("the airway's radius must be a positive number, not {}", radius_mm);
  return FrameJob(*state_).run(frame, radius_mm);
}

Image Tracker::make_frame(int channels) const {
  if (channels != 1 && channels != 3) throw usage_error("a frame has 1 or 3 channels, not {}", channels);
  const Camera& camera = state_->camera;
  return state_->backend->make_frame({.size = {camera.width, camera.height, 1}, .units = Units::pixels},
                                     channels);
}

void Tracker::reset() {
  state_->carried.reset();
}

}  // namespace tubula
