#pragma once

#include "tubula/graph/blur_model.hpp"
#include "tubula/pipeline/segmentation.hpp"

namespace tubula {

/// Strokes that outline a fitted network's vessels at their walls.
UnsetVector<Stroke> vessel_strokes(const Context& context, const Network& network, const BlurModel& model,
                                   const VesselLimits& limits = {});

/// The mask of a result, on the segmentation's grid and device. It has the pieces that the network has.
Image lumen_mask(const Scan& scan, Segmentation& found, const Network& network, const BlurModel& model);

}  // namespace tubula
