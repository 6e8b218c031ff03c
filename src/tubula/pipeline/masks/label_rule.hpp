#pragma once

// The meaning of a mask whose values are labels, or 0 and one other.

#include <optional>
#include <string>
#include <vector>

#include "tubula/pipeline/analyze.hpp"
#include "tubula/pipeline/masks/census.hpp"

namespace tubula {

/// Which voxels are set.
struct LabelRule {
  std::vector<Index> picked;  ///< In rising order. Without any, all but the background are.
  Index background = 0;
  bool rounds = false;  ///< Whether the background is only near its number.

  /// Whether it sets just what is not zero.
  bool is_plain() const { return picked.empty() && background == 0 && !rounds; }
  /// Nothing for a value that is not set.
  std::optional<Index> label_of(double value) const;
};

struct LabelMeaning {
  LabelRule rule;
  std::vector<Index> labels;  ///< Those that the branches get. None for a plain binary mask.
  Index set_voxels = 0;
  std::string remark;     ///< What the user should know.
  std::string ambiguity;  ///< Why the rule is only a guess, and what to give.
};

/// Nothing if the values are shades. It is an input error if no voxel has a picked label.
std::optional<LabelMeaning> meaning_of_labels(const Census& census, const Labelling& labelling);

/// The cause and the cure, for a mask that `looks_inverted`.
std::string inversion_message(const Census& census);

/// The set voxels of a host image of one channel, as uint8 0 and 1 on the host.
Image apply(const Context& context, const LabelRule& rule, const Image& image);

/// The labels at these offsets into such an image.
std::vector<std::optional<Index>> labels_at(const LabelRule& rule, const Image& image,
                                            const std::vector<Index>& offsets);

// The meaning of a mask whose values are shades: probabilities, logits, or what resampling or JPEG leaves.

struct SoftMask {
  Image
      lumen;  ///< float32 from 0 to 1 on the host, with the wall at one half. Empty if there is an ambiguity.
  Index top = 1;  ///< The value of a voxel that is wholly inside.
  Index set_voxels = 0;
  std::string remark;     ///< Where the wall was put.
  std::string ambiguity;  ///< Why the image is no mask, and what to give.
};

/// Of a host image with one channel.
SoftMask as_soft_mask(const Context& context, const Image& image, const Census& census);

/// uint8 1 where such a lumen is above one half, on the host.
Image inside_wall(const Context& context, const Image& lumen);

}  // namespace tubula
