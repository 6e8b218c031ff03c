#pragma once

// Analytic vessels to test with: unions of round-ended tubes, drawn without any of the library's code.

#include <vector>

#include "tubula/core/graph.hpp"
#include "tubula/core/image.hpp"

namespace tubula::test {

struct Tube {
  Vec3 from;
  Vec3 to;
  double radius;
};

using Tubes = std::vector<Tube>;

/// A circle around `centre`, in a plane tilted about x.
Tubes ring(const Vec3& centre, double ring_radius, double tube_radius, double tilt);

/// uint8: 1 where the voxel's centre is in a tube.
Image tube_mask(const Geometry& geometry, const Tubes& tubes);

/// Floats: 100 outside and 400 inside, with edges one voxel wide, and Gaussian noise.
Image tube_scan(const Geometry& geometry, const Tubes& tubes, double noise, unsigned seed = 1);

/// How many independent loops a graph has.
int loop_count(const Graph& graph);

double distance_to_axes(const Vec3& point, const Tubes& tubes);

/// The largest distance from a point of either graph to the other graph.
double largest_gap(const Graph& a, const Graph& b);

}  // namespace tubula::test
