#pragma once

// What values a mask holds. The census of a volume is the sum of its blocks'.

#include <cmath>
#include <vector>

#include "tubula/compute/context.hpp"
#include "tubula/core/image.hpp"

namespace tubula {

/// The voxels, other than exact zeros, whose values round to one whole number.
struct Tally {
  Index number = 0;
  Index voxels = 0;
  Index runs = 0;
  Index ramps = 0;  ///< Runs that start between a lower and a higher neighbour, as in a blurred edge.
  double lowest = HUGE_VAL;
  double highest = -HUGE_VAL;
};

struct Census {
  /// With more, counting stops, since the image is no mask.
  static constexpr std::size_t kMostTallies = std::size_t{1} << 20;

  Index zeros = 0;
  std::vector<Tally> tallies;  ///< By rising number.

  void add(const Census& other);

  Index voxels() const;
  /// Of those that round to `number`, with the exact zeros.
  Index voxels_of(Index number) const;
  double lowest() const;
  double highest() const;

  /// Whether each value stands for a whole number of its own, as labels do even when stored with a slope.
  bool is_whole() const;
  /// Whether its whole numbers are shades, as in a scan or in probabilities from 0 to 255.
  bool is_graded() const;
};

/// The whole number that a finite value stands for.
Index nearest_label(double value);

/// Of a host image with one channel.
Census take_census(const Context& context, const Image& image);

/// Where the unset voxels of a mask lie. Those of a volume are the sum of its blocks'.
struct Voids {
  Index voxels = 0;
  Index runs = 0;
  Index frame = 0;     ///< All voxels along the sides of a picture, or along the twelve edges of a volume.
  Index on_frame = 0;  ///< The unset ones among them.

  void add(const Voids& other);
};

/// Of a uint8 host mask whose first voxel lies at `corner` in an image of size `whole`.
Voids find_voids(const Image& mask, const Index3& corner, const Index3& whole);

/// Whether the unset voxels look like the vessels, and the set ones like their background. A mask that is
/// cropped tightly has its voids along the frame, and a porous one has mere specks.
bool looks_inverted(const Voids& voids, const Geometry& whole);

}  // namespace tubula
