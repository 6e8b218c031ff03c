#pragma once

#include "tubula/render/finding_route.hpp"
#include "tubula/render/panel.hpp"
#include "tubula/report/report.hpp"

namespace tubula {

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
