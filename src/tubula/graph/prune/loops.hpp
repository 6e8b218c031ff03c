#pragma once

#include <vector>

#include "tubula/graph/network.hpp"

namespace tubula {

/// A path that may be no more than two walls touching.
struct Shortcut {
  float rank;  ///< The lowest goes first.
  int path;
  float longest_detour;
  float least_radius = 0;  ///< Of the detour's paths: threads beside a trunk do not replace it.
};

/// Removes each shortcut whose nodes stay joined within its longest detour. Returns whether it removed any.
bool open_loops(Network& network, std::vector<Shortcut> shortcuts);

/// Marks the narrowest path of each loop, given a width for every path. The others form trees.
std::vector<bool> narrowest_of_loops(const Network& network, const std::vector<float>& widths);

/// Opens the loops that voxel steps leave in the crotch of a narrow fork. The radii must be the skeleton's.
bool open_pinholes(Network& network);

}  // namespace tubula
