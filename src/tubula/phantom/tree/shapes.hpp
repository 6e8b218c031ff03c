#pragma once

#include <vector>

#include "tubula/core/graph.hpp"
#include "tubula/core/tube_segment.hpp"
#include "tubula/phantom/random.hpp"
#include "tubula/phantom/tree.hpp"

namespace tubula {

struct Box {
  Vec3 low;
  Vec3 high;

  bool contains(const Box& other) const;
  Box grown(double margin) const;
  Box joined(const Box& other) const;
};

/// A cap cut from a spherical shell, with a rounded rim.
struct Plate {
  Vec3 sphere_centre;
  Vec3 axis;  ///< From the sphere's centre to the middle of the plate.
  double sphere_radius = 0;
  double rim_radius = 0;  ///< Less than the sphere's.
  double thickness = 0;
};

/// The distance to the shape's surface, negative inside.
double signed_distance(const Plate& plate, const Vec3& point);
inline double signed_distance(const TubeSegment& tube, const Vec3& point) {
  const double fraction = tube.nearest_fraction(point);
  return distance(point, tube.position_at(fraction)) - tube.radius_at(fraction);
}

Box bounds(const Plate& plate);
Box bounds(const TubeSegment& tube);

template <class Shape>
struct Solid {
  Shape shape;
  double contrast = 1;  ///< Relative to the vessels'.
};

/// What is scanned. Where solids overlap, the earlier one shows.
struct PhantomBody {
  std::vector<TubeSegment> vessels;
  std::vector<Solid<TubeSegment>> lesions;
  std::vector<Solid<Plate>> bones;
  Vec3 ramp;  ///< The background's change per mm, in units of the vessels' contrast.
};

// The stages of a tree phantom: its growth, the clutter around it, and the scanner.

/// A bifurcating tree that fills `room` and stays inside it. Node 0 is its root, and branches run away from
/// it. The graph is empty if not even one branch fits.
Graph grow_tree(const Box& room, Random random);

/// Adds plates inside `room` that pass close to the anatomy's vessels without touching any.
void add_bones(PhantomBody& anatomy, const Box& room, Random random);

/// Adds balls inside `room`, clear of the bones and of each other. The first and the sixth touch a vessel.
void add_lesions(PhantomBody& anatomy, const Box& room, int count, Random random);

/// The image and mask of an anatomy whose origin is the first voxel's centre. The graph stays empty.
Phantom scan_scene(const Context& context, const PhantomBody& anatomy, const TreeOptions& options,
                   const Random& noise);

}  // namespace tubula
