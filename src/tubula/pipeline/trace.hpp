#pragma once

#include <optional>

#include "tubula/pipeline/analyze.hpp"

namespace tubula {

struct TraceOptions {
  Vec3 seed;          ///< In or beside the vessel, in the patient frame. It is projected onto a 2D image.
  bool dark = false;  ///< The vessel is darker than its surroundings.
  /// The scale to start at, in the image's unit. Without it, the one that suits the vessel at the seed.
  std::optional<double> sigma;
};

/// Follows one vessel both ways from a seed, 2D or 3D, and measures it as a graph of one branch. The walk
/// runs on the CPU; the cross-sections, the mask and the projections are made on the context's device. Throws
/// an input error if the seed is outside the image or no ridge is near it.
Analysis trace(const Context& context, const Image& image, const TraceOptions& options);

}  // namespace tubula
