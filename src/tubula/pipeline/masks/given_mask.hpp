// What a user's mask means. Every stage that takes one asks here.
#pragma once

#include <functional>
#include <string>
#include <vector>
#include "tubula/filters/resample/regrid.hpp"
#include "tubula/pipeline/analyze.hpp"
#include "tubula/pipeline/chain.hpp"
#include "tubula/pipeline/masks/label_rule.hpp"

namespace tubula {

enum class MaskRole {
  vessels,  ///< To be measured, so an ambiguity is an input error.
  shape,    ///< Of anything. An ambiguity is a warning, and all but 0 is then set.
  region,   ///< The same, but it may well fill the image around some holes.
};

struct GivenMask {
  /// Vessels that may join each other.
  struct Layer {
    Image lumen;   ///< Set where it is not zero. If `is_soft`, as `mask_to_graph` takes floats.
    Image values;  ///< On the host, for `rule` to read. Empty if there are not several labels.
  };

  std::vector<Layer> layers;  ///< One, or arteries and veins.
  bool is_soft = false;
  LabelRule rule;
  std::vector<Index> labels;  ///< Those that branches get. None for a plain binary mask.
  LabelNames names;
  std::vector<std::string> warnings;

  /// All layers as one image, which is not zero where they are set. It may be the very image that was given.
  Image set_voxels(const Context& context) const;
};

/// The mask may be on any device. Only zeros and ones can be told on a GPU, so any other is fetched.
GivenMask interpret_mask(const Context& context, const Image& mask, MaskRole role,
                         const Labelling& labelling = {});

/// 1 where either of two uint8 host masks on one grid is not zero.
Image either_of(const Image& a, const Image& b);

/// Puts an image that lies on a mask's grid on that of the mask's scan.
using Placing = std::function<RegriddedMask(const Image&)>;

/// `analyze`, for a caller that knows better than their geometries where `within` or `mask` lies.
Analysis analyze(const Context& context, const Image& image, const AnalyzeOptions& options,
                 const Placing& place);

// A `lumen` is on any device: uint8 0 and 1, or float32 from 0 to 1 with the wall at one half.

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
