#pragma once

// Closed surfaces of whole results and of masks. `mesh_mask` is the stage that follows the voxels.

#include "tubula/core/mesh.hpp"
#include "tubula/pipeline/analyze.hpp"

namespace tubula {

struct SurfaceOptions {
  /// Places the wall below the voxel, and remeshes it, as for a flow model. A result's always is.
  bool subvoxel = false;
  Image scan;  ///< The same, on these grey values.
  bool each_label = false;
  Labelling labelling;
};

struct Surfaces {
  struct Part {
    std::optional<Index> label;  ///< Only with `each_label`. A mask without labels has label 1.
    std::string name;
    Mesh mesh;
  };

  std::vector<Part> parts;  ///< One, or one for each label.
  std::vector<std::string> warnings;
};

/// Of a mask, a label map or probabilities.
Surfaces surfaces_of(const Context& context, const Image& mask, const SurfaceOptions& options = {});

/// Of all vessels of a result, whose branches have the labels.
Surfaces surfaces_of(const Context& context, const Analysis& analysis, const SurfaceOptions& options = {});

}  // namespace tubula
