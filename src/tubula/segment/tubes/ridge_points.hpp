#pragma once

// Height ridges (Eberly et al., J Math Imaging Vis 4, 1994) in scale space (Lindeberg, IJCV 30(2), 1998),
// placed between the voxels by a Newton step (Steger, IEEE TPAMI 20(2), 1998).

#include <vector>
#include "tubula/filters/section/section.hpp"
#include "tubula/segment/tissue/hounsfield.hpp"

namespace tubula {

/// The places where an image, seen at one scale, has the crest of a bright tube.
struct RidgePoints {
  double sigma = 0;
  double step = 0;   ///< About how far apart they are along a tube.
  double noise = 0;  ///< The robust spread of the scale-normalised second derivative.
  UnsetVector<Cut> cuts;
};

/// Scales half an octave apart, from one voxel up to an aorta's or to what the image has room for.
std::vector<double> ridge_sigmas(const SectionImage& image);

/// Searches at each of the ascending `sigmas`, on grids that coarsen with them.
std::vector<RidgePoints> find_ridge_points(const Context& context, const SectionImage& image,
                                           const std::vector<double>& sigmas, const Hounsfield& units);

/// The numbers of the cuts of one scale that lie in runs with enough evidence of a vessel. `sections` holds
/// one for each cut.
std::vector<Index> cuts_in_runs(const Context& context, const SectionImage& image, const RidgePoints& scale,
                                const Section* sections);

}  // namespace tubula
