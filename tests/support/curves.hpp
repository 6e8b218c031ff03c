#pragma once

// Graphs whose measures are known, and images of them.

#include <functional>

#include "tubula/core/graph.hpp"
#include "tubula/core/image.hpp"

namespace tubula::test {

/// These take a parameter that runs from 0 to 1.
using Curve = std::function<Vec3(double)>;
using Radius = std::function<double(double)>;

Curve line(const Vec3& from, const Vec3& to);
/// About the z axis, rising by `rise` for each radian. Without a rise it is an arc.
Curve helix(double radius, double rise, double turn);
Radius even(double radius);
/// Down to half of `radius` at `place`, by a cosine that spans `width`.
Radius narrowed(double radius, double place, double width);
/// In the xy plane.
Vec3 heading(double degrees);

/// Adds a branch with points about a unit apart. Ends that coincide share a node.
void add_branch(Graph& graph, const Curve& curve, const Radius& radius);
Graph one_branch(int dimension, const Curve& curve, const Radius& radius);

/// An oblique grid around the graph. Its voxels are a unit long along the last axis, and `side` along the
/// others.
Geometry grid_around(const Graph& graph, double side);
/// Floats: the distance from each voxel to the nearest wall, negative inside, and at most 2.
Image wall_distances(const Graph& graph, const Geometry& grid);

}  // namespace tubula::test
