// The steps that every route to a measured graph shares.
#pragma once

#include <functional>
#include <vector>
#include "tubula/compute/context.hpp"
#include "tubula/graph/fit/blur_model.hpp"
#include "tubula/graph/prune/prune.hpp"
#include "tubula/pipeline/analyze.hpp"
#include "tubula/pipeline/segmentation.hpp"
#include "tubula/render/overview/projection.hpp"

namespace tubula {

Image without_cavities(const Context& context, Image mask);

/// The rough network of such a uint8 mask in canonical orientation, by thinning.
Network skeleton_of(const Context& context, const Image& mask, Walls walls = Walls::given);

/// The same, on the whole grid, for a mask of one of its boxes.
Network skeleton_of(const Context& context, const Image& part, const Index3& first, const Geometry& whole,
                    Walls walls = Walls::given);

/// The same from the voxels that thinning left, as `link_skeleton` takes them.
Network rough_network(const Context& context, const Geometry& geometry, const std::vector<Index>& voxels,
                      const std::vector<float>& radii, Walls walls = Walls::given);

/// Leaves the projections of `floats`, which it may then overwrite.
SectionImage smooth_for_sections(const Context& context, Image floats, Projections& projections,
                                 double oversampling = 1);

/// For a mask, from 0 to 1.
SectionImage prepare_mask_sections(const Context& context, Image floats);

/// Moves a rough network onto the image's cross-sections. `clean` may change it between rounds. Without
/// that, it keeps all its branches.
void fit(const Context& context, const SectionImage& image, Network& network,
         const std::function<void()>& clean);

/// Fills in the graph and what follows from it.
void report(const Context& context, const Network& network, const BlurModel& model,
            const Projections& projections, Analysis& analysis);

/// Fits the rough network of a finished mask to that mask.
void fit_to_mask(const Context& context, const SectionImage& mask, Network& network);

/// That, and reports it.
void measure_mask(const Context& context, const SectionImage& mask, Network network,
                  const Projections& projections, Analysis& analysis);

/// Runs `chain` with `image` on `context`, or on its overflow context if the images made from it would not
/// fit.
Analysis within_memory(const Context& context, const Image& image,
                       const std::function<Analysis(const Context&, const Image&)>& chain);

/// The last step of every route: gives the graph its roots and the record of its image, rounds it as
/// graph.json will, and fills in `Analysis::measures` and any missing overview. It warns of a root outside
/// the image.
void add_measures(const Context& context, Analysis& analysis, const std::vector<Vec3>& roots = {});

/// Strokes that outline a fitted network's vessels at their walls.
UnsetVector<Stroke> vessel_strokes(const Context& context, const Network& network, const BlurModel& model,
                                   const VesselLimits& limits = {});

/// The mask of a result, on the segmentation's grid and device. It has the pieces that the network has.
Image lumen_mask(const Scan& scan, Segmentation& found, const Network& network, const BlurModel& model);

/// Throws a resource error, with the least that would do, unless the budget lets `image` be denoised.
void require_room_to_denoise(const Context& context, const Image& image);

/// Vessel-enhancing diffusion as published, with its scales and its time in step with the voxel size.
Image denoised(const Context& context, const Image& floats);

}  // namespace tubula
