#pragma once

// Airway segmentation by region growing with leak detection (Mori et al., ICPR 1996). Candidate branches are
// locally optimal paths, which are then accepted or rejected (Lo et al., MICCAI 2009).

#include <optional>
#include <string>
#include <vector>

#include "tubula/compute/context.hpp"

namespace tubula {

struct AirwayOptions {
  std::vector<Vec3> seeds;  ///< In the patient frame, inside the image. Without any, the trachea is sought.
  Image within;             ///< If given, a mask on the CT's grid. Where it is zero counts as tissue.
  std::optional<bool> smooth;  ///< Unset, the scan is smoothed if it is noisy.
  std::optional<double>
      min_wall_contrast;  ///< How far a wall must rise above its lumen, in Hounsfield units.
};

struct Airways {
  std::vector<Index3> voxels;  ///< Of the lumen, each once.
  std::vector<Vec3> tips;      ///< In the patient frame: the ends of the paths that were followed.
  std::vector<Vec3> seeds;     ///< Given or found.
  std::vector<Vec3> roots;     ///< The top of the trachea, or of each tree that runs through lung.
  bool smoothed = false;
  double min_wall_contrast = 0;
  std::vector<std::string> warnings;
};

/// The bronchial tree in a chest CT, given as floats on the context's device. It is an input error if the
/// image is no CT, if no trachea is found, or if no seed lies in an airway.
Airways find_airways(const Context& context, Image floats, const AirwayOptions& options);

}  // namespace tubula
