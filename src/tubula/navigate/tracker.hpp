#pragma once

// Ego-motion by correlating unrolled strips of the wall, after Socha (AGH, 2013).

#include <memory>

#include "tubula/compute/context.hpp"
#include "tubula/core/camera.hpp"

namespace tubula {

/// The airway's radius where none is given, in mm: that of an adult's trachea.
inline constexpr double kAssumedAirwayRadius = 8;

/// What marks the way ahead in a frame.
enum class Landmark { none, lumen, flare };

/// How the camera moved since the previous frame, in that frame's axes: x to the right, y down and z ahead.
struct Motion {
  Landmark landmark = Landmark::none;
  /// Where the frame shows the landmark. Without one, the camera's principal point.
  PicturePoint flare_px;
  /// z is the advance.
  Vec3 shift_mm;
  /// The rotation's axis times its angle. z is the roll, which turns the x axis toward the y axis.
  Vec3 turn_deg;
  /// From 0 to 1. Below 0.5 the motion is doubtful. At 0, as in the first frame, none was measured, and both
  /// vectors are zero.
  double confidence = 0;
  /// Whether the frame only repeats an earlier one, as after a change of frame rate or while the picture is
  /// frozen. Nothing is measured then, and the next new frame gets all the motion since the last.
  bool repeated = false;
};

/// Measures a bronchoscope's motion from its video, one frame at a time and in constant memory.
class Tracker {
 public:
  /// The tracker keeps working on the context's device and threads.
  Tracker(const Context& context, const Camera& camera);
  Tracker(Tracker&&) noexcept;
  Tracker& operator=(Tracker&&) noexcept;
  ~Tracker();

  /// Takes the next frame: a 2D uint8 image of the camera's size, grey or RGB, on the host or on the
  /// context's device. Its pixels may be overwritten on return. A video shows no scale, so the shift is in
  /// proportion to `radius_mm`, the airway's radius around the camera.
  Motion track(const Image& frame, double radius_mm = kAssumedAirwayRadius);

  /// A black host image to read frames into, with 1 or 3 channels. With a GPU it is pinned, which spares
  /// `track` a copy.
  Image make_frame(int channels = 3) const;

  /// Forgets the frames so far, as after a cut.
  void reset();

  struct State;
  /// For the library's own use.
  State& state() const { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

}  // namespace tubula
