#pragma once

#include <vector>
#include "tubula/graph/measures.hpp"
#include "tubula/render/draw/panel.hpp"
#include "tubula/report/report.hpp"

namespace tubula {

/// The way along which a finding is shown, from the root's side, with the finding halfway. It runs on through
/// junctions and gaps, and straight on beyond free ends.
struct FindingRoute {
  /// It has all three diameters at each point: 0 in a gap, and NaN where they are unknown.
  Branch line;
  Vec3 target;       ///< The finding's position.
  Vec3 base;         ///< The place on the line that it belongs to.
  double width = 0;  ///< Of a view that holds the finding. The route is four times as long.
  bool is_sac = false;
  bool is_flat = false;
};

/// Those of the first `count` findings.
std::vector<FindingRoute> finding_routes(const Graph& graph, const Measures& measures, std::size_t count);

/// The route laid out straight, with its profile and without a picture.
FindingView lay_out(const FindingRoute& route);

struct Strip {
  Image picture;  ///< As in `FindingView`.
  Window window;
};

/// The image in two curved planes through the route, or in the one plane of a 2D image. The first holds a
/// sac's centre, above the axis. A colour image gives the channel in which the vessel stands out most. The
/// image is on any device.
Strip cut_strip(const Context& context, const Image& image, const FindingRoute& route);

}  // namespace tubula
