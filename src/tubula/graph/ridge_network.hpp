#pragma once

#include <vector>

#include "tubula/graph/network.hpp"
#include "tubula/segment/tubes/tubes.hpp"

namespace tubula {

/// One of each cluster of pieces that show the same place at several scales: the roundest.
TubePieces thin_out(const Geometry& geometry, TubePieces pieces);

/// Links thinned-out pieces into lines, and continues each line's ends: across a short gap to the next line,
/// or through bright voxels into the side of its parent.
Network link_ridges(const Context& context, const SectionImage& image, const TubePieces& points);

}  // namespace tubula
