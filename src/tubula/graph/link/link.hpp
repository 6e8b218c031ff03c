// Linking: from a skeleton or from ridges to a network, and the decisions on where its vessels meet.
#pragma once

#include <vector>
#include "tubula/core/graph.hpp"
#include "tubula/filters/section/vessel_limits.hpp"
#include "tubula/graph/network.hpp"
#include "tubula/segment/tubes/tubes.hpp"

namespace tubula {

/// Links a skeleton's voxels into paths. Touching junction voxels become one node.
/// `voxels` are ascending offsets into an image of this geometry, each with its distance to the mask's edge.
Network link_skeleton(const Context& context, const Geometry& geometry, const std::vector<Index>& voxels,
                      const std::vector<float>& radii);

/// One of each cluster of pieces that show the same place at several scales: the roundest.
TubePieces thin_out(const Geometry& geometry, TubePieces pieces);

/// Links thinned-out pieces into lines, and continues each line's ends: across a short gap to the next line,
/// or through bright voxels into the side of its parent.
Network link_ridges(const Context& context, const SectionImage& image, const TubePieces& points);

// In a 2D image, one vessel can pass over another. Where it does is a node, but no fork.

struct Network;

/// For each node, whether it is a crossing: four branches meet, and each goes on nearly straight in the one
/// opposite. Among arteries and veins, it is where two of each meet. All false in 3D.
std::vector<bool> find_crossings(const Graph& graph);

/// Thinning turns a crossing into two forks and a short link. This makes them one node, where the two
/// vessels' axes meet. Paths must be sampled about once a pixel. Returns whether it merged any; never in 3D.
bool merge_crossings(const Context& context, Network& network);

/// How many samples at a free end may lie against another vessel without being part of it.
inline constexpr int kTipSamples = 3;

/// Joins two pieces of a network where their lines pass through neighbouring voxels. They are then in one
/// lumen, and no mask could show them apart.
void join_meeting_lines(const Context& context, Network& network);

/// Parts vessels that only touch. A line from one to the other goes through a dip in brightness, as it does
/// in a narrowing. It is cut if it meets both from the side, or one in a hairpin; and, where that opens a
/// loop, if it meets one from the side or the dip is too broad for blur to explain. A sharp fold to another
/// brightness is cut too. The network has been measured. In 2D, where vessels cross, it stays as it is.
void cut_contacts(const Context& context, const SectionImage& image, const VesselLimits& limits,
                  Network& network);

}  // namespace tubula
