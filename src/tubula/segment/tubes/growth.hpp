#pragma once

// The lumen that tubes do not describe: flat vessels, sacs, chambers, and stretches against bone or a stent.
// It is grown from confirmed tubes, as in persistent region growing (docs/methods.md), but each front carries
// the grey values and the size of the tube that it started from.

#include <optional>

#include <vector>

#include "tubula/compute/memory.hpp"
#include "tubula/filters/smooth/pyramid.hpp"
#include "tubula/segment/tubes/paint.hpp"

namespace tubula {

/// Positions are lengths along the index axes, from voxel 0,0,0.
struct LumenSeed {
  Vec3f centre;
  float radius;
  float peak;
  float background;
  float floor;                     ///< Anything darker does not join.
  float wide_floor = floor;        ///< Takes its place as the radius goes from 7 to 12 mm.
  float ceiling;                   ///< Anything brighter is a wall too.
  float min_diameter_by_bone = 0;  ///< Where such a wall is near, as in a bone, the lumen must be this wide.
  float sufficient_diameter = INFINITY;  ///< A lumen this wide is not too narrow, whatever the radius.
  float highest_wall = INFINITY;
};

/// A lumen of any shape, on the context's device.
class GrownLumen {
 public:
  GrownLumen() = default;
  /// A voxel joins if it is about as bright as its seed and lies between walls: at least half as far apart as
  /// the seed's, at most four times, and not those of a plate. So a front stops at an organ, at a rim of
  /// bone, and where two vessels only touch. Of two seeds that reach a voxel together, the earlier one takes
  /// it.
  ///
  /// Where the lumen widens, it seeds a search on a coarser grid. `undiluted`, if given, is planted beyond
  /// the walls of every lumen that is as wide as itself.
  GrownLumen(const Context& context, Pyramid& image, const std::vector<LumenSeed>& seeds,
             const std::optional<LumenSeed>& undiluted);

  bool empty() const { return layers_.empty(); }
  /// How far the nearest wall is from each place, or 0 outside.
  std::vector<float> depths_at(const Context& context, const std::vector<Vec3f>& places) const;
  /// Adds to a uint8 mask what it lacks of the lumen. Where it has the middle of a voxel, its outline stands.
  void add_to(const Context& context, const Image& greys, Image& mask) const;

 private:
  /// What grew on one grid.
  struct Layer {
    Image depths;
    Vec3f origin;
    UnsetVector<Stroke> balls;
    Buffer<Index> centres;  ///< Of the balls, as offsets in the whole image.
  };
  class Search;

  std::vector<Layer> layers_;
};

}  // namespace tubula
