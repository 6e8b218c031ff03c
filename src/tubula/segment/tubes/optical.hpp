#pragma once

#include "tubula/segment/stain.hpp"
#include "tubula/segment/tubes/tubes.hpp"

namespace tubula {

/// Whether `stain` describes an image better than its tubes do. In a two-photon stack they make up a fair
/// part of it, but flicker with the shadows of blood cells. In OCT angiography, speckle and smear leave next
/// to none.
bool is_optical(const Context& context, const SectionImage& image, const TubePieces& pieces,
                const Stain& stain);

}  // namespace tubula
