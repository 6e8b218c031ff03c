// Pruning: what a network has that is no vessel.
#pragma once

#include <optional>
#include <vector>

#include "tubula/filters/section/vessel_limits.hpp"
#include "tubula/graph/network.hpp"

namespace tubula {

/// A lone path that is shorter than its radius may be a ball, or a short piece between two flat faces.
enum class Stubs { drop, keep };

/// With `Stubs::keep`, only those of a voxel or so. Returns whether it removed any.
bool drop_stubs(const Context& context, Network& network, Stubs stubs);

/// Removes side branches that end less than `length` beyond their parent's wall, as noise that touches a
/// vessel does. A vessel that ends in several keeps the longest. Returns whether it removed any.
bool drop_twigs(const Context& context, Network& network, float length);

/// Drops the short side branches without a section of their own, which a rough wall leaves.
void drop_unmeasured_twigs(const Context& context, Network& network);

/// Whether a mask's outline was given, so that only threads are handles, or is a rough threshold.
enum class Walls { given, rough };

/// Opens the loops that the rough wall of a wide lumen leaves in its skeleton: around trabeculae and the
/// struts of a stent, and through the spots where it touches another. Each loses its narrowest path, if that
/// never leaves a much wider lumen's side. The radii must be the skeleton's. Returns whether it opened any.
bool open_handles(const Context& context, Network& network, Walls walls);

/// A mask that is drawn too wide takes in slivers of its neighbours, which look like vessels. This removes
/// the paths that run along an organ's border, but for short routes that join deeper trees, as the hepatic
/// veins meet. `depth` is the distance transform of the organ's mask, on the context's device.
void drop_paths_along_border(const Context& context, const Image& depth, Network& network);

/// Marks the narrowest path of each loop, given a width for every path. The others form trees.
std::vector<bool> narrowest_of_loops(const Network& network, const std::vector<float>& widths);

// Free-ended paths that are too short to be judged by their own cross-sections, and are vessels all the same.

/// The direction in which a path leaves its node, over about `reach`.
Vec3f leaving_direction(const Path& path, int side, float reach);

/// How far a ray goes before it leaves the box of the voxel centres.
float distance_to_border(const Geometry& geometry, const Vec3f& start, const Vec3f& direction);

/// How far from the image's edge the tip of a vessel that leaves it can lie. Thinning stops a radius short.
float edge_reach(const Network& network, const Sample& tip);

/// The step from the tip at `side` to the image's edge, if the path heads out and its lumen reaches it.
std::optional<Vec3f> way_out(const Network& network, const Path& path, int side);

/// Whether a path has a way out at both sides.
bool crosses_image(const Network& network, const Path& path);

/// Whether the free-ended path at `end` goes straight on from another at its junction, and stays as wide.
bool continues_trunk(const Network& network, Ends junction, const PathEnd& end);

}  // namespace tubula
