#pragma once

#include <limits>
#include <vector>

#include "tubula/pipeline/analyze.hpp"

namespace tubula {

struct RidgeOptions {
  AnalyzeOptions search;
  /// Only ridge points whose grey value lies between these are linked.
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  double r = 0;  ///< The least roundness of a ridge point: its shortest diameter over its longest.
};

/// A place on a vessel's axis, in the patient frame.
struct RidgePoint {
  Vec3 position;
  Vec3 tangent;  ///< A unit vector, of either sign.
  double sigma = 0;
  double radius = 0;
};

struct Ridges {
  Analysis analysis;
  std::vector<RidgePoint> points;  ///< Those that the lines were linked from.
  Index candidates = 0;  ///< The voxels, over all scales, in which the grey value peaks across a tube.
};

/// Centerlines straight from the grey values: multiscale ridge points, linked without a segmentation.
Ridges ridges(const Context& context, const Image& image, const RidgeOptions& options = {});

}  // namespace tubula
