// Pruning: what a network has that is no vessel.
#pragma once

#include "tubula/filters/section/vessel_limits.hpp"
#include "tubula/graph/network.hpp"

namespace tubula {

/// A lone path that is shorter than its radius may be a ball, or a short piece between two flat faces.
enum class Stubs { drop, keep };

/// With `Stubs::keep`, only those of a voxel or so. Returns whether it removed any.
bool drop_stubs(Network& network, Stubs stubs);

/// Removes what thinning adds to a vessel tree: spurs that barely leave their parent, stubs that are no
/// longer than they are wide, and links between junctions that lie inside each other. Returns whether it
/// changed any.
bool simplify(Network& network, Stubs stubs = Stubs::drop);

/// Removes side branches that end less than `length` beyond their parent's wall, as noise that touches a
/// vessel does. A vessel that ends in several keeps the longest. Returns whether it removed any.
bool drop_twigs(Network& network, float length);

/// Drops the side branches that a rough wall leaves on a wide vessel: short ones with no section of
/// their own.
void drop_unmeasured_twigs(Network& network);

/// Thinning leaves twigs toward the edges of a flat lumen, and into each bump or sac. None of their sections
/// is a tube of its own, which those of a branch are. Returns whether it removed any.
bool drop_wall_twigs(Network& network, const SectionImage& image);

/// Whether a mask's outline was given, so that only threads on a wall are taken for handles, or is a rough
/// threshold.
enum class Walls { given, rough };

/// Opens the loops that the rough wall of a wide lumen leaves in its skeleton: around trabeculae and the
/// struts of a stent, and through the spots where it touches another. Each loses its narrowest path, if that
/// never leaves a much wider lumen's side. The radii must be the skeleton's. Returns whether it opened any.
bool open_handles(Network& network, Walls walls);

/// Removes what the latest sections do not show to be vessels: tails and side branches that run into plates
/// or balls, shortcuts between touching walls, and pieces that are faint throughout.
void drop_unsupported(const Context& context, Network& network, const VesselLimits& limits);

/// A mask that is drawn too wide takes in slivers of its neighbours, which look like vessels. This removes
/// the paths that run along an organ's border, but for short routes that join deeper trees, as the hepatic
/// veins meet. `depth` is the distance transform of the organ's mask, on the context's device.
void drop_rim_runners(const Context& context, const Image& depth, Network& network);

}  // namespace tubula
