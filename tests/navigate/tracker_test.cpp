#include "tubula/navigate/tracker.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "support/backends.hpp"
#include "tubula/core/error.hpp"
#include "tubula/navigate/display/tracker_plot.hpp"
#include "tubula/navigate/track/state.hpp"
#include "tubula/phantom/bronchoscopy.hpp"

namespace tubula::tracker_test {

TUBULA_BACKEND_SUITE(TrackerOnEveryBackend, test::every_backend());
TUBULA_BACKEND_SUITE(TrackerOnBothDevices, test::both_devices());

constexpr double kDegrees = 180 / std::numbers::pi;

struct Film {
  Camera camera;
  std::vector<BronchoscopyFrame> truth;
  std::vector<Image> frames;

  explicit Film(const BronchoscopyOptions& options) : camera(options.camera) {
    const BronchoscopyPhantom phantom(Context(), options);
    truth = phantom.truth();
    for (Index i = 0; i < options.frames; ++i) frames.push_back(phantom.draw(i));
  }

  Vec3 shift(std::size_t i) const {
    return truth[i - 1].pose.to_camera(truth[i].pose.position - truth[i - 1].pose.position);
  }
  Vec3 turn(std::size_t i) const { return turn_between(truth[i - 1].pose, truth[i].pose) * kDegrees; }

  std::vector<Motion> tracked(const Context& context) const {
    Tracker tracker(context, camera);
    std::vector<Motion> motions;
    for (const Image& frame : frames) motions.push_back(tracker.track(frame));
    return motions;
  }
};

const Film& short_film() {
  static const Film film({.camera = bronchoscope_camera(333, 301), .frames = 8});
  return film;
}

template <class Shade>
Image picture_of(Index width, Index height, int channels, const Shade& shade) {
  Image picture({.size = {width, height, 1}}, PixelType::uint8, channels);
  auto* value = picture.data<std::uint8_t>();
  for (Index y = 0; y < height; ++y) {
    for (Index x = 0; x < width; ++x) {
      for (Index channel = 0; channel < channels; ++channel)
        *value++ = static_cast<std::uint8_t>(std::lround(shade(x, y, channel)));
    }
  }
  return picture;
}

std::vector<float> view_of(const Context& context, const Tracker& tracker) {
  std::vector<float> view(tracking::kViewPixels);
  copy_to_host(context, view.data(), tracker.state().newest_view(), view.size() * sizeof(float));
  return view;
}

TEST_P(TrackerOnEveryBackend, TheViewIsTheUndistortedLuminance) {
  const auto ramp = [](double x, double y) { return 40 + 90 * x + 60 * y; };
  // Between them they average blocks of one, two, three and more pixels.
  for (const auto& [width, height, channels] :
       {std::array{37, 33, 3}, {301, 255, 1}, {563, 511, 3}, {851, 777, 1}, {1283, 1085, 3}}) {
    const Camera camera = bronchoscope_camera(width, height);
    const bool grey = channels == 1;
    Tracker tracker(context(), camera);
    tracker.track(picture_of(width, height, channels, [&](double x, double y, Index channel) {
      const std::array tint{20, -10, -1};  // It adds no luminance.
      return ramp(x / camera.width, y / camera.height) + (grey ? 0 : tint[channel]);
    }));
    const std::vector<float> view = view_of(context(), tracker);
    const Camera& pinhole = tracker.state().view.camera;
    int shown = 0;
    double worst = 0;
    for (int i = 0; i < tracking::kViewPixels; ++i) {
      if (view[i] < 0) continue;
      const auto [y, x] = std::div(i, tracking::kViewSize);
      const PicturePoint pixel =
          camera.project({(x - pinhole.cx) / pinhole.fx, (y - pinhole.cy) / pinhole.fy, 1});
      worst = std::max(worst, std::abs(view[i] - ramp(pixel.x / width, pixel.y / height)));
      ++shown;
    }
    EXPECT_LT(worst, 0.55) << width;
    EXPECT_GT(shown, 0.7 * tracking::kViewPixels) << width;
  }
}

TEST_P(TrackerOnEveryBackend, MasksAGreySurroundAndGlints) {
  Tracker tracker(context(), Camera::with_field_of_view(256, 256, 90));
  tracker.track(picture_of(256, 256, 1, [](double x, double y, Index) {
    return std::hypot(x - 128, y - 128) > 120 ? 16 : std::hypot(x - 60, y - 128) < 4 ? 255 : 120;
  }));
  const std::vector<float> view = view_of(context(), tracker);
  EXPECT_LT(view[20 * tracking::kViewSize + 20], 0);
  EXPECT_LT(view[128 * tracking::kViewSize + 60], 0);
  EXPECT_NEAR(view[128 * tracking::kViewSize + 70], 120, 0.01);
}

TEST_P(TrackerOnEveryBackend, MeasuresAllSixMotionsAsOneThreadOfTheCpuDoes) {
  const Film& film = short_film();
  static const std::vector<Motion> expected = film.tracked(Context({.threads = 1}));
  const std::vector<Motion> motions = film.tracked(context());
  EXPECT_EQ(motions[0].confidence, 0);
  for (std::size_t i = 1; i < motions.size(); ++i) {
    EXPECT_GT(motions[i].confidence, 0.8);
    EXPECT_LT(distance(motions[i].shift_mm, film.shift(i)), 0.03);
    EXPECT_LT(distance(motions[i].turn_deg, film.turn(i)), 0.1);
    EXPECT_LT(distance(motions[i].shift_mm, expected[i].shift_mm), 0.002);
    EXPECT_LT(distance(motions[i].turn_deg, expected[i].turn_deg), 0.01);
    EXPECT_EQ(motions[i].landmark, Landmark::flare);
    EXPECT_NEAR(motions[i].flare_px.x, film.truth[i].flare->x, 1);
    EXPECT_NEAR(motions[i].flare_px.y, film.truth[i].flare->y, 1);
  }
}

TEST_P(TrackerOnEveryBackend, ARepeatedFrameIsPassedOver) {
  const Film& film = short_film();
  Tracker tracker(context(), film.camera);
  tracker.track(film.frames[0]);
  const Motion motion = tracker.track(film.frames[0]);
  EXPECT_TRUE(motion.repeated);
  EXPECT_EQ(motion.confidence, 0);
  EXPECT_EQ(tracker.track(film.frames[1]).shift_mm, film.tracked(context())[1].shift_mm);
}

TEST_P(TrackerOnBothDevices, FollowsADarkLumenFarFromTheAxis) {
  static const Film film({.frames = 40, .seed = 3, .flare = false, .wander = 2});
  const std::vector<Motion> motions = film.tracked(context());
  double roll_squares = 0;
  double shift_squares = 0;
  double depth = 0;
  double true_depth = 0;
  for (std::size_t i = 1; i < motions.size(); ++i) {
    roll_squares += std::pow(motions[i].turn_deg.z - film.turn(i).z, 2);
    shift_squares += std::pow(distance(motions[i].shift_mm, film.shift(i)), 2);
    depth += motions[i].shift_mm.z;
    true_depth += film.shift(i).z;
    EXPECT_EQ(motions[i].landmark, Landmark::lumen);
    const PicturePoint end = *film.truth[i].flare;
    EXPECT_LT(std::hypot(motions[i].flare_px.x - end.x, motions[i].flare_px.y - end.y), 10);
  }
  EXPECT_LT(std::sqrt(roll_squares / 39), 0.1);
  EXPECT_LT(std::sqrt(shift_squares / 39), 0.03);
  EXPECT_NEAR(depth / true_depth, 1, 0.03);
}

TEST_P(TrackerOnBothDevices, DoubtsSpoiltFramesAndResumes) {
  static const Film film(
      {.camera = bronchoscope_camera(256, 256), .frames = 80, .blurs = 1, .bubbles = 1, .contacts = 1});
  const std::vector<Motion> motions = film.tracked(context());
  int spoilt = 0;
  for (std::size_t i = 1; i < motions.size(); ++i) {
    if (film.truth[i].artefact == Artefact::none && film.truth[i - 1].artefact == Artefact::none) {
      EXPECT_GT(motions[i].confidence, 0.5) << i;
      EXPECT_LT(distance(motions[i].shift_mm, film.shift(i)), 0.05) << i;
      continue;
    }
    ++spoilt;
    EXPECT_LT(motions[i].confidence, 0.5) << i;
    EXPECT_TRUE(motions[i].shift_mm == Vec3{} || distance(motions[i].shift_mm, film.shift(i)) < 0.2) << i;
  }
  EXPECT_GT(spoilt, 15);
}

TEST_P(TrackerOnBothDevices, InventsNoMotionFromNoiseOrBlankFrames) {
  Tracker tracker(context(), Camera::with_field_of_view(200, 160, 90));
  std::mt19937 random(1);
  for (int i = 0; i < 24; ++i) {
    const Motion motion = tracker.track(picture_of(200, 160, 1, [&](Index, Index, Index) {
      return i < 6 ? i / 2 * 127 : 60 + random() % (i < 15 ? 9 : 120);
    }));
    EXPECT_EQ(motion.confidence, 0) << i;
    EXPECT_EQ(motion.shift_mm, Vec3{});
    EXPECT_EQ(motion.turn_deg, Vec3{});
  }
}

TEST_P(TrackerOnBothDevices, StartsAfreshWithFramesOnTheDeviceAndAnotherRadius) {
  const Film& film = short_film();
  Tracker tracker(context(), film.camera);
  std::vector<Motion> first;
  for (const Image& frame : film.frames) first.push_back(tracker.track(frame, 8));
  const std::size_t memory = context().peak_memory();
  for (const Image& frame : film.frames) tracker.track(frame);
  EXPECT_EQ(context().peak_memory(), memory);

  tracker.reset();
  for (std::size_t i = 0; i < film.frames.size(); ++i) {
    const Motion motion = tracker.track(to_device(context(), film.frames[i]), 4);
    EXPECT_EQ(motion.shift_mm * 2, first[i].shift_mm);
    EXPECT_EQ(motion.turn_deg, first[i].turn_deg);
  }
}

TEST_P(TrackerOnBothDevices, TakesEveryFrameThroughOneOfItsOwn) {
  const Film& film = short_film();
  const std::vector<Motion> expected = film.tracked(context());
  Tracker tracker(context(), film.camera);
  Image frame = tracker.make_frame();
  for (std::size_t i = 0; i < film.frames.size(); ++i) {
    std::copy_n(film.frames[i].data<std::uint8_t>(), frame.byte_count(), frame.data<std::uint8_t>());
    EXPECT_EQ(tracker.track(frame).shift_mm, expected[i].shift_mm);
  }
  EXPECT_THROW(tracker.make_frame(2), Error);
}

TEST(Tracker, DoesNotDependOnTheThreadCount) {
  const Motion one = short_film().tracked(Context({.threads = 1})).back();
  const Motion many = short_film().tracked(Context({.threads = 3})).back();
  EXPECT_EQ(one.shift_mm, many.shift_mm);
  EXPECT_EQ(one.turn_deg, many.turn_deg);
}

TEST(Tracker, RefusesWhatItCannotTrack) {
  const Context context;
  EXPECT_THROW(Tracker(context, Camera::with_field_of_view(64, 8, 90)), Error);
  EXPECT_THROW(Tracker(context, {64, 64, 0, 50}), Error);
  EXPECT_THROW(Tracker(context, {64, 64, 50, 50, NAN}), Error);
  Tracker tracker(context, Camera::with_field_of_view(64, 48, 90));
  EXPECT_THROW(tracker.track({}), Error);
  EXPECT_THROW(tracker.track(Image({.size = {48, 64, 1}}, PixelType::uint8)), Error);
  EXPECT_THROW(tracker.track(Image({.size = {64, 48, 1}}, PixelType::float32)), Error);
  EXPECT_THROW(tracker.track(Image({.size = {64, 48, 1}}, PixelType::uint8), 0), Error);
}

TEST(Tracker, SurvivesAbsurdCalibrations) {
  const Film& film = short_film();
  const Index width = film.camera.width;
  const Index height = film.camera.height;
  for (const Camera& camera :
       {Camera{width, height, 1e-3, 1e-3, 160, 150}, Camera{width, height, 1e9, 1e9, 160, 150},
        Camera{width, height, 200, 3, -5000, 1e7},
        Camera{width, height, 200, 200, 160, 150, {-90, 4, 7, -3, 1e6}}}) {
    Tracker tracker(Context(), camera);
    for (const Image& frame : film.frames) {
      const Motion motion = tracker.track(frame);
      EXPECT_TRUE(std::isfinite(norm(motion.shift_mm) + norm(motion.turn_deg) + motion.confidence +
                                motion.flare_px.x));
    }
  }
}

TEST(PathPlot, AddsUpALongVideoRoundACircle) {
  constexpr int kFrames = 9000;
  tracking::PathPlot plot;
  for (int i = 0; i < kFrames; ++i)
    plot.add(i / 25.0, {.shift_mm = {0, 0, 0.1}, .turn_deg = {0, 180.0 / kFrames, 0}, .confidence = 1});
  EXPECT_NEAR(plot.end().advance_mm, 900, 1e-6);
  EXPECT_NEAR(plot.end().position.x, 2 * 900 / std::numbers::pi, 0.2);
  EXPECT_NEAR(plot.end().position.z, 0, 0.2);
  EXPECT_EQ(plot.draw().channels(), 3);
}

}  // namespace tubula::tracker_test
