#pragma once

#include <array>
#include <vector>

#include "tubula/graph/measures.hpp"
#include "tubula/render/draw/canvas.hpp"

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

/// A stretch of vessel around a finding, laid out straight. Distances along it count from its start.
struct FindingView {
  double length = 0;
  double width = 0;
  double along = 0;   ///< Where the finding lies,
  double across = 0;  ///< and how far above the axis in the first plane.

  /// The profile. A diameter is NaN where it is unknown, and the widths are empty if all of them are.
  std::vector<float> distances;
  std::vector<float> diameters;
  std::vector<float> min_diameters;
  std::vector<float> max_diameters;

  /// Grey, with one plane above the other in 3D, and its first column at the start. It may be missing.
  Image picture;
  std::array<float, 2> window{};  ///< The values that are black and white.
};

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
