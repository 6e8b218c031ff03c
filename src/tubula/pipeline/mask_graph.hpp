#pragma once

// A `lumen` is on any device: uint8 0 and 1, or float32 from 0 to 1 with the wall at one half.

#include "tubula/pipeline/chain.hpp"

namespace tubula {

/// As uint8 on the context's device.
Image set_voxels_of(const Context& context, const Image& lumen);

struct ThinnedMask {
  Network network;
  SectionImage smoothed;
  Projections projections;
};

/// Without its holes, and on the grid that it was made on, in canonical orientation.
ThinnedMask thin_mask(const Context& context, const Image& lumen);

/// All of an analysis but its measures.
Analysis mask_to_graph(const Context& context, const Image& lumen);

}  // namespace tubula
