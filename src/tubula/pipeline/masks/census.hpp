#pragma once

// What values a mask holds. The census of a volume is the sum of its blocks'.

#include <cmath>
#include <vector>

#include "tubula/compute/context.hpp"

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

}  // namespace tubula
