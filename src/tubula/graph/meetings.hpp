#pragma once

#include "tubula/graph/network.hpp"

namespace tubula {

/// How many samples at a free end may lie against another vessel without being part of it.
inline constexpr int kTipSamples = 3;

/// Joins two pieces of a network where their lines pass through neighbouring voxels. They are then in one
/// lumen, and no mask could show them apart.
void join_meeting_lines(Network& network);

}  // namespace tubula
