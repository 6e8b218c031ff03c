#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "tubula/compute/context.hpp"
#include "tubula/core/camera.hpp"
#include "tubula/core/graph.hpp"
#include "tubula/core/image.hpp"

namespace tubula {

/// A wide lens with barrel distortion, whose axis is a little off the picture's middle.
Camera bronchoscope_camera(Index width = 400, Index height = 400);

struct BronchoscopyOptions {
  Camera camera = bronchoscope_camera();
  Index frames = 300;
  std::uint64_t seed = 0;  ///< Picks the bronchus, the motion, the texture and the noise.
  double radius = 8;       ///< Of the cylinder, in mm.
  bool flare = true;       ///< Whether a bright spot marks the cylinder's far end.
  double wander = 1;       ///< Scales how far the camera leaves the axis and looks aside, up to 2.
  double noise = 2;        ///< Its standard deviation, in grey levels.
  /// How many artefacts of each kind spoil a few frames.
  int blurs = 0;
  int bubbles = 0;
  int contacts = 0;
};

/// What spoils a frame.
enum class Artefact { none, blur, bubbles, contact };

/// The truth about one frame.
struct BronchoscopyFrame {
  Pose pose;
  Index branch = 0;                   ///< The nearest on the way, in the graph that was given.
  std::optional<PicturePoint> flare;  ///< Where the cylinder's far end is seen.
  Artefact artefact = Artefact::none;
};

/// A fly-through whose poses are exact. Frames are drawn on the CPU, one at a time and in any order.
class BronchoscopyPhantom {
 public:
  /// In a cylinder along the z axis, from z = 0 on.
  BronchoscopyPhantom(const Context& context, const BronchoscopyOptions& options);
  /// From the trachea into a lobar bronchus of a host mask, whose centerlines are `graph`.
  BronchoscopyPhantom(const Context& context, const Image& mask, const Graph& graph,
                      const BronchoscopyOptions& options);

  const std::vector<BronchoscopyFrame>& truth() const;

  /// A uint8 RGB picture on the host.
  Image draw(Index frame) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace tubula
