#pragma once

#include "tubula/graph/network.hpp"

namespace tubula {

/// Runs each free end straight to the face that its vessel is cut off by, at whatever slant. One that reaches
/// the image's edge only with the tip of a round cap goes back to that cap's centre. The network has been
/// fitted to `image`.
void finish_ends(const Context& context, const SectionImage& image, Network& network);

}  // namespace tubula
