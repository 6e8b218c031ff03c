#pragma once

#include "tubula/core/graph.hpp"
#include "tubula/phantom/random.hpp"
#include "tubula/phantom/shapes.hpp"

namespace tubula {

/// A bifurcating tree that fills `room` and stays inside it. Node 0 is its root, and branches run away from
/// it. The graph is empty if not even one branch fits.
Graph grow_tree(const Box& room, Random random);

}  // namespace tubula
