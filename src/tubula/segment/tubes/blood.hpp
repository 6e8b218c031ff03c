#pragma once

// In a CT all enhanced blood is about equally bright, which in MR and microscopy it is not.

#include "tubula/filters/pyramid.hpp"
#include "tubula/segment/hounsfield.hpp"
#include "tubula/segment/tubes/limits.hpp"

namespace tubula {

/// What an image's units say of its vessels. Leaves out the pieces that lie where no vessel can be seen.
Blood find_blood(const Context& context, Pyramid& pyramid, const SectionImage& image, const Hounsfield& units,
                 const GivenLimits& given, TubePieces& pieces);

}  // namespace tubula
