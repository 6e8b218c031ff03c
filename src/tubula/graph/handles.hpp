#pragma once

#include "tubula/graph/network.hpp"

namespace tubula {

/// Whether a mask's outline was given, so that only threads on a wall are taken for handles, or is a rough
/// threshold.
enum class Walls { given, rough };

/// Opens the loops that the rough wall of a wide lumen leaves in its skeleton: around trabeculae and the
/// struts of a stent, and through the spots where it touches another. Each loses its narrowest path, if that
/// never leaves a much wider lumen's side. The radii must be the skeleton's. Returns whether it opened any.
bool open_handles(Network& network, Walls walls);

}  // namespace tubula
