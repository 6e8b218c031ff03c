#pragma once

// Free-ended paths that are too short to be judged by their own cross-sections, and are vessels all the same.

#include <optional>
#include <vector>

#include "tubula/graph/network.hpp"

namespace tubula {

/// The direction in which a path leaves its node, over about `reach`.
Vec3f leaving_direction(const Path& path, int side, float reach);

/// How far a ray goes before it leaves the box of the voxel centres.
float distance_to_border(const Geometry& geometry, const Vec3f& start, const Vec3f& direction);

/// How far from the image's edge the tip of a vessel that leaves it can lie. Thinning stops a radius short.
float edge_reach(const Network& network, const Sample& tip);

/// The step from a path's tip at `side` to the edge, if the path heads out of the image and its lumen reaches
/// there.
std::optional<Vec3f> way_out(const Network& network, const Path& path, int side);

/// Whether a path has a way out at both sides.
bool crosses_image(const Network& network, const Path& path);

/// Whether the free-ended path at `end` goes straight on from another at its junction, and stays as wide.
bool continues_trunk(const Network& network, Ends junction, const PathEnd& end);

}  // namespace tubula
