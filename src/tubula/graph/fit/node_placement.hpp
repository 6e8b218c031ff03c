#pragma once

#include <array>
#include <optional>
#include <vector>

#include "tubula/graph/network.hpp"

namespace tubula {

/// The part of a path that can be measured: all but the samples in the junctions and caps at its two sides.
struct Core {
  std::array<int, 2> skipped{};

  int size(const Path& path) const { return path.size() - skipped[0] - skipped[1]; }
  bool exists(const Path& path) const { return size(path) >= 2; }
};

/// Where a core stops, and the way that it points from there toward its node.
struct Axis {
  Vec3f point;
  Vec3f direction;
  float direction_error;  ///< In radians.
};

/// Continues a path from its end at `side` to `node`, by a parabola that leaves it without a kink.
void bridge(Path& path, int side, const Vec3f& node, float voxel);

/// The radius of each path near a junction, where it is clear of the others.
std::vector<float> own_radii(const Network& network, Ends ends);

/// One core per path, from the samples' latest sections.
std::vector<Core> find_cores(const Context& context, const Network& network);
/// The same list, in which only the cores of these paths are sure to be filled in.
std::vector<Core> find_cores(const Context& context, const Network& network, const NodeEnds& ends,
                             const std::vector<int>& paths);

/// Moves every node to where the cores around it point, reconnects the cores to it, and resamples the paths.
void place_nodes(const Context& context, Network& network, const std::vector<Core>& cores);

// Inside a thick trunk, the skeleton of a thin branch is unreliable. So the trunk is fitted as one line
// without its side branches, and each is then continued straight to that line.

/// Of the paths at a junction, the radius of the widest side branch, if all but two are such.
std::optional<float> side_branch_radius(const Network& network, Ends ends);

/// Takes the side branches off, and gives the first sample of each its `Sample::side_branch`. Returns the
/// path of each one's trunk, by that number.
std::vector<int> detach_side_branches(const Context& context, Network& network,
                                      const std::vector<Core>& cores);

void attach_side_branches(const Context& context, Network& network, const std::vector<int>& trunks);

}  // namespace tubula
