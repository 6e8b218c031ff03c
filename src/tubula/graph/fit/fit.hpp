// Fitting: centres, ends and radii below the voxel, from cross-sections of the image.
#pragma once

#include "tubula/graph/fit/blur_model.hpp"
#include "tubula/graph/network.hpp"

namespace tubula {

/// Turns a skeleton's voxel steps into smooth, evenly sampled curves, fit to be refined.
void smooth_paths(const Context& context, Network& network);

/// Measures a cross-section at every sample.
void measure(const Context& context, const SectionImage& image, Network& network);

/// Moves the paths to the centres of their sections, junctions to where their branches' axes meet, and ends
/// to the centres of their caps.
void fit_to_sections(const Context& context, Network& network);

/// Runs each free end straight to the face that its vessel is cut off by, at whatever slant. One that reaches
/// the image's edge only with the tip of a round cap goes back to that cap's centre. The network has been
/// fitted to `image`.
void finish_ends(const Context& context, const SectionImage& image, Network& network);

// Widths of dark vessels in a photograph, from grey-value profiles across them.

/// Gives every sample of a 2D network a section, for `fit_to_sections`, and cuts off tips that lie in none.
/// The network counts in pixels of `grid`, and its radii are rough distances to an unset one. `photograph` is
/// on the context's device.
void measure_widths(const Context& context, const Image& photograph, const Geometry& grid, Network& network);

/// The network in the patient frame, with true radii and widths, and how sure they are.
Graph to_graph(const Context& context, const Network& network, const BlurModel& model);

}  // namespace tubula
