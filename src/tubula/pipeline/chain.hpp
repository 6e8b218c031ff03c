#pragma once

// The steps that every route to a measured graph shares.

#include <functional>
#include <string>
#include <vector>

#include "tubula/graph/blur_model.hpp"
#include "tubula/pipeline/analyze.hpp"
#include "tubula/render/projection.hpp"
#include "tubula/segment/tubes.hpp"

namespace tubula {

/// A 2D graph has no z, so a slice that is not axial is measured in its own plane, with a warning.
Image placed_for_measuring(const Image& image, std::vector<std::string>& warnings);

/// The rough network of a uint8 mask in canonical orientation, by thinning.
Network skeleton_of(const Context& context, Image mask);

/// The same from the voxels that thinning left, as `link_skeleton` takes them.
Network rough_network(const Context& context, const Geometry& geometry, const std::vector<Index>& voxels,
                      const std::vector<float>& radii);

/// Leaves the projections of `canonical`, and lets go of it as soon as it can.
SectionImage prepare(const Context& context, Image canonical, bool dark, Projections& projections);

/// Moves a rough network onto the image's cross-sections. `clean` may change it between rounds.
void fit(const Context& context, const SectionImage& image, Network& network,
         const std::function<void()>& clean);

/// The mask of a fitted network's vessels, on the image's grid and device.
Image paint_vessels(const Context& context, const SectionImage& image, const Network& network,
                    const BlurModel& model, float ceiling = INFINITY);

/// Fills in the graph and what follows from it.
void report(const Context& context, const Network& network, const BlurModel& model,
            const Projections& projections, Analysis& analysis);

/// Fits the rough network of a finished mask to that mask, and reports it.
void measure_mask(const Context& context, const SectionImage& mask, Network network,
                  const Projections& projections, Analysis& analysis);

/// What the search for tubes leaves for linking.
struct Tubes {
  const Context& context;  ///< The one that `image` is on.
  const SectionImage& image;
  Index crests;       ///< How many ridge points were found, over all scales.
  TubePieces pieces;  ///< Those that rays confirm and the limits admit.
};

/// Runs `chain` with `image` on `context`, or on its overflow context if the images made from it would not
/// fit.
Analysis within_memory(const Context& context, const Image& image,
                       const std::function<Analysis(const Context&, const Image&)>& chain);

/// From a scan to its analysis. `link` makes the rough network.
Analysis analyze_scan(const Context& context, const Image& image, const AnalyzeOptions& options,
                      const std::function<Network(Tubes)>& link);

}  // namespace tubula
