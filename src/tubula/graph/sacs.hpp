#pragma once

#include "tubula/graph/network.hpp"

namespace tubula {

/// Fills in the sacs of a network that has been fitted to `image`, and draws each parent straight past its
/// sac. `blur` is the image's. What is brighter than `ceiling` is no lumen.
void find_sacs(const Context& context, const SectionImage& image, float blur, float ceiling,
               Network& network);

}  // namespace tubula
