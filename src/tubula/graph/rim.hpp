#pragma once

#include "tubula/graph/network.hpp"

namespace tubula {

/// A mask that is drawn too wide takes in slivers of its neighbours, which look like vessels. This removes
/// the paths that run along an organ's border, but for short routes that join deeper trees, as the hepatic
/// veins meet. `depth` is the distance transform of the organ's mask, on the context's device.
void drop_rim_runners(const Context& context, const Image& depth, Network& network);

}  // namespace tubula
