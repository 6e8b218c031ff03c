#pragma once

// Follows a bronchoscope through a CT. Lengths are mm, and points lie in the patient frame (LPS).

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tubula/compute/context.hpp"
#include "tubula/core/camera.hpp"
#include "tubula/core/graph.hpp"
#include "tubula/io/video.hpp"

namespace tubula {

/// The airway's wall on a context's device, and its centerlines. Copies share them, and any number of videos
/// can be followed through them.
class AirwayMap {
 public:
  /// From a chest CT, which is segmented as by `Preset::airway`, or from a mask of the lumen. `seeds` are for
  /// a CT in which the trachea is not found.
  AirwayMap(const Context& context, const Image& scan_or_mask, const std::vector<Vec3>& seeds = {});

  /// With the names and lobes of its bronchi.
  const Graph& graph() const;
  const std::vector<std::string>& warnings() const;

 private:
  friend class Navigator;
  struct State;
  std::shared_ptr<const State> state_;
};

/// How a virtual view is compared with a frame.
enum class Similarity {
  shading,             ///< By what is left when the scope's light is fitted along with the pose.
  mutual_information,  ///< The published measure.
};

struct NavigateOptions {
  /// Where the tip is in the first frame, roughly. Without it the trachea is searched.
  std::optional<Vec3> start;
  /// How the camera is turned there, roughly. It needs `start`.
  std::optional<Quaternion> start_orientation;

  std::optional<Vec3> target;
  Image target_mask;  ///< In place of `target`: the voxels that are not zero, on any grid.

  Similarity similarity = Similarity::shading;
  bool predict = true;  ///< Whether the search starts from the motion that `Tracker` sees.

  /// A mask, on any grid, of the vessels that the needle is to avoid. Without it, a map from a CT finds those
  /// in the lungs, as `Preset::lung` does, when it is first asked for a plan.
  Image vessels;
};

/// The way to a target.
struct BiopsyPlan {
  Vec3 target;       ///< For a mask, its voxel nearest to its centre.
  Branch route;      ///< Along the centerlines, from the top of the trachea to where the tip should stop.
  Vec3 puncture;     ///< Where the line from the route's end to the target passes the wall.
  double depth = 0;  ///< From there to the target.
  double angle = 0;  ///< In degrees, between that line and the airway.

  std::string bronchus;  ///< This and the lobe are those of the route's end, as in `Placement`.
  std::string lobe;
  /// From that stab to the nearest vessel outside the target's mask; 0 if it crosses one. Nothing if no
  /// vessels are known.
  std::optional<double> vessel_clearance;
  std::vector<std::string> warnings;
};

/// Where the camera is in one frame.
struct Placement {
  Pose pose;              ///< While the scope is lost, the best guess.
  Index branch = 0;       ///< The nearest in the map's graph.
  double confidence = 0;  ///< From 0 to 1.
  bool lost = true;
  Index renders = 0;  ///< How many virtual views this frame took.

  /// With a target: the straight distances to it and to the puncture point.
  std::optional<double> target_distance;
  std::optional<double> puncture_distance;

  /// The pose's error is less 19 times in 20. While the scope is lost, these reach to other places that fit.
  double uncertainty_mm = 0;
  double uncertainty_deg = 0;

  /// The branch's name, or the last named one's above it with the forks since, as in "RUL+2". Both are empty
  /// while the scope is lost.
  std::string bronchus;
  std::string lobe;
};

/// Takes the frames of one video in order. Its memory does not grow with their number. It works on the map's
/// context.
class Navigator {
 public:
  Navigator(const AirwayMap& map, const Camera& camera, const NavigateOptions& options = {});
  Navigator(Navigator&&) noexcept;
  Navigator& operator=(Navigator&&) noexcept;
  ~Navigator();

  /// `frame` is a 2D uint8 picture of the camera's size, RGB or grey.
  Placement locate(const Image& frame);

  /// The frame beside the virtual view, as an RGB host picture, with the route and the target drawn on both.
  Image draw(const Image& frame, const Placement& placement);

  /// What the frames so far say of the video as a whole: that it does not match the CT, if most were lost.
  std::vector<std::string> warnings() const;

  /// Nothing without a target.
  const std::optional<BiopsyPlan>& plan() const;

  /// Fits the focal length and the barrel distortion of a scope without a calibration, by following the start
  /// of its video a few times. `open` gives that video anew each time. Nothing if the scope is not found.
  static std::optional<Camera> fit_lens(const AirwayMap& map, const std::function<VideoReader()>& open,
                                        NavigateOptions options = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tubula
