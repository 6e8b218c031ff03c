#pragma once

#include <vector>

#include "tubula/compute/memory.hpp"
#include "tubula/filters/section/vessel_limits.hpp"
#include "tubula/segment/tubes/paint.hpp"
#include "tubula/segment/tubes/ridge_points.hpp"

namespace tubula {

/// A ridge point whose cross-section may be a tube's.
struct TubePiece {
  Section section;
  Vec3f axis;
  float length;  ///< How much of the tube it stands for.
  float sigma;   ///< The scale that found it.
};

using TubePieces = UnsetVector<TubePiece>;

/// Keeps the ridge points that rays confirm, and that line up at their scale in runs which are partly round.
/// The rims and folds of bone pass the rays here and there, but do not form such runs.
TubePieces confirm_tubes(const Context& context, const SectionImage& image,
                         const std::vector<RidgePoints>& scales, Outlines wide);

/// Strokes that outline the pieces at half maximum, and reach along them into the junctions between.
UnsetVector<Stroke> rough_strokes(const Context& context, const TubePieces& pieces,
                                  const VesselLimits& limits, float blur);

}  // namespace tubula
