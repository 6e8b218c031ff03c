#pragma once

#include "tubula/graph/network.hpp"

namespace tubula {

/// Turns a skeleton's voxel steps into smooth, evenly sampled curves, fit to be refined.
void smooth_paths(const Context& context, Network& network);

/// Measures a cross-section at every sample.
void measure(const Context& context, const SectionImage& image, Network& network);

/// Moves the paths to the centres of their sections, junctions to where their branches' axes meet, and ends
/// to the centres of their caps.
void fit_to_sections(const Context& context, Network& network);

}  // namespace tubula
