#pragma once

// clDice: Shit et al. (CVPR 2021). The overlap of centerlines: Schaap et al. (Med Image Anal 13(5), 2009).

#include <optional>

#include "tubula/compute/context.hpp"
#include "tubula/core/graph.hpp"

namespace tubula {

/// Shares from 0 to 1. They are all 1 if both masks are empty, and all 0 if only one is.
struct MaskScore {
  double dice = 0;
  double precision = 0;
  double recall = 0;
  double cl_dice = 0;  ///< The harmonic mean of the shares of each mask's skeleton inside the other mask.
};

/// Voxels that are not zero count as set. Throws an input error unless the grids are the same.
MaskScore score_masks(const Context& context, const Image& result, const Image& truth);

/// A point of either graph is matched if the other graph is within the true radius. Everything is weighted by
/// length. The shares are all 1 if both graphs are empty, and all 0 if only one is.
struct GraphScore {
  double overlap = 0;    ///< The matched share of both graphs together.
  double precision = 0;  ///< The matched share of the result.
  double recall = 0;     ///< The matched share of the truth.

  /// Over the result's matched points, if there are any, leaving out those within twice a true junction's
  /// largest radius of it.
  std::optional<double> mean_distance;
  std::optional<double> median_distance;
  std::optional<double> radius_error;  ///< The mean absolute error.

  double result_length = 0;
  double true_length = 0;
  std::optional<double> length_ratio;  ///< Result over truth; nothing if the truth is empty.
  Index result_branches = 0;
  Index true_branches = 0;
};

/// Throws an input error if the graphs differ in units or dimension.
GraphScore score_graphs(const Graph& result, const Graph& truth);

}  // namespace tubula
