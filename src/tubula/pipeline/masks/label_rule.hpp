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
  std::string remark;  ///< What the user should know.
  std::string doubt;   ///< Why the rule is only a guess, and what to give.
};

/// Nothing if the values are shades. It is an input error if no voxel has a picked label.
std::optional<LabelMeaning> meaning_of_labels(const Census& census, const Labelling& labelling);

/// The cause and the cure, for a mask that `looks_inverted`.
std::string inversion_doubt(const Census& census);

/// The set voxels of a host image of one channel, as uint8 0 and 1 on the host.
Image apply(const Context& context, const LabelRule& rule, const Image& image);

/// The labels at these offsets into such an image.
std::vector<std::optional<Index>> labels_at(const LabelRule& rule, const Image& image,
                                            const std::vector<Index>& offsets);

}  // namespace tubula
