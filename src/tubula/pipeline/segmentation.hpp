#pragma once

// The seam between the presets and the rest of the pipeline.

#include <functional>
#include <optional>

#include "tubula/filters/section/vessel_limits.hpp"
#include "tubula/graph/network.hpp"
#include "tubula/pipeline/prepare/scan.hpp"
#include "tubula/render/overview/projection.hpp"
#include "tubula/segment/tubes/growth.hpp"

namespace tubula {

/// What a segmenter finds. Its images are on the scan's device and share one grid: a box of the canonical
/// one, or the image's own.
struct Segmentation {
  /// uint8. The result has those of its pieces that the graph runs through.
  Image lumen;
  /// Stands in for thinning the lumen, if the segmenter finds lines by itself.
  std::optional<Network> centerlines;

  /// The values that sections are fitted on. Without any, the centerlines are final.
  SectionImage greys;
  /// If given, branches are judged on these first. They are quieter, but widen the vessels.
  SectionImage denoised;
  /// The blur of those values if it is known. Otherwise the vessels' edges tell it.
  std::optional<float> blur;
  /// The overview's background. Without any, it is the image.
  Projections projections;

  /// With limits, `lumen` is only a proposal. A branch must show them in its sections, or lie in `grown`; and
  /// the result is painted anew around the branches that do, with what of `grown` joins them.
  std::optional<VesselLimits> limits;
  GrownLumen grown;

  /// Removes what the anatomy rules out, between the rounds of the fit.
  std::function<void(const Context&, Network&)> prune;
  /// The volume or area that was searched, if that is not the scan's.
  std::optional<double> examined;
  /// On any grid: the number of each voxel's class among the model's. Empty unless it has several.
  Image classes;
  /// Gives the finished graph the names and landmarks of its anatomy.
  std::function<void(Analysis&)> name;
  /// Whether the centerlines are only to be fitted, and none pruned.
  bool keeps_branches = false;
  /// Whether the seeds have been applied already.
  bool is_seeded = false;
};

using Segmenter = std::function<Segmentation(Scan&)>;

}  // namespace tubula
