#pragma once

#include <cstdint>

#include "tubula/compute/context.hpp"
#include "tubula/core/graph.hpp"

namespace tubula {

struct TreeOptions {
  std::uint64_t seed = 0;  ///< With the size and spacing, it alone decides the tree.
  Index3 size{192, 192, 128};
  Vec3 spacing{0.39, 0.39, 0.6};
  double contrast_to_noise =
      10;             ///< The vessels' contrast over the noise's SD. 0 or infinity gives no noise.
  double blur = 0.2;  ///< The SD of the scanner's blur in mm, on top of the partial volume effect.
  bool ramp = false;  ///< The background changes by the vessels' contrast across the volume.
  bool bone = false;  ///< Bright curved plates pass close to the vessels.
  int lesions = 0;    ///< Balls about as bright as the vessels, of which some touch one.
};

/// A synthetic scan with its exact answers. The images are on the host.
struct Phantom {
  Image image;  ///< int16: the background is 200 and the vessels are 600.
  Image mask;   ///< uint8: 1 where the voxel's centre is inside a vessel.
  Graph graph;
};

/// A random bifurcating tree of radii from 3 mm down to 0.5 mm. A larger volume gets more branches.
Phantom tree_phantom(const Context& context, const TreeOptions& options = {});

}  // namespace tubula
