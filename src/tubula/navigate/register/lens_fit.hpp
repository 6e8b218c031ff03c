#pragma once

// Fits the focal length and the barrel distortion along with the poses of a few frames, by Gauss-Newton steps
// in which each frame's own terms are eliminated (Triggs et al., "Bundle adjustment", 1999).

#include "tubula/navigate/register/pose_search.hpp"

namespace tubula {

/// A frame on the context's device, and where it was found.
struct Sighting {
  Image frame;
  Belief belief;
};

/// A lens in the middle of the range of bronchoscopes, centred on a picture of this size.
Camera usual_lens(Index width, Index height);

/// `camera` is a `usual_lens`, or the result of an earlier call.
Camera refined_lens(const Context& context, const Wall& wall, Camera camera, std::vector<Sighting> sightings);

}  // namespace tubula
