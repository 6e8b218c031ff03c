// The stages of a tree phantom: its growth, the clutter around it, and the scanner.
#pragma once

#include "tubula/core/graph.hpp"
#include "tubula/phantom/random.hpp"
#include "tubula/phantom/tree.hpp"
#include "tubula/phantom/tree/shapes.hpp"

namespace tubula {

/// A bifurcating tree that fills `room` and stays inside it. Node 0 is its root, and branches run away from
/// it. The graph is empty if not even one branch fits.
Graph grow_tree(const Box& room, Random random);

/// Adds plates inside `room` that pass close to the anatomy's vessels without touching any.
void add_bones(Anatomy& anatomy, const Box& room, Random random);

/// Adds balls inside `room`, clear of the bones and of each other. The first and the sixth touch a vessel.
void add_lesions(Anatomy& anatomy, const Box& room, int count, Random random);

/// The image and the mask of an anatomy whose origin is the centre of the first voxel. The graph is left
/// empty.
Phantom scan_scene(const Context& context, const Anatomy& anatomy, const TreeOptions& options,
                   const Random& noise);

}  // namespace tubula
