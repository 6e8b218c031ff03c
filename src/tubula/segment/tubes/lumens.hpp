// What an angiogram's kind adds to its tubes: the range of blood, stained vessels, and pools.
#pragma once

#include <vector>
#include "tubula/filters/section/vessel_limits.hpp"
#include "tubula/filters/smooth/pyramid.hpp"
#include "tubula/segment/tissue/hounsfield.hpp"
#include "tubula/segment/tissue/stain.hpp"
#include "tubula/segment/tubes/limits.hpp"
#include "tubula/segment/tubes/tubes.hpp"

namespace tubula {

// In a CT all enhanced blood is about equally bright, which in MR and microscopy it is not.

/// What an image's units say of its vessels. Leaves out the pieces that lie where no vessel can be seen.
Blood find_blood(const Context& context, Pyramid& pyramid, const SectionImage& image, const Hounsfield& units,
                 const GivenLimits& given, TubePieces& pieces);

/// Whether `stain` describes an image better than its tubes do. In a two-photon stack they make up a fair
/// part of it, but flicker with the shadows of blood cells. In OCT angiography, speckle and smear leave next
/// to none.
bool is_optical(const Context& context, const SectionImage& image, const TubePieces& pieces,
                const Stain& stain);

/// The middles of wide, even stretches of well enhanced blood in a CT, as sections. The ascending aorta and
/// the chambers are too short and too crowded to show a tube, but nothing else is so bright, wide and even.
std::vector<Section> find_blood_pools(const Context& context, Pyramid& scan, const VesselLimits& limits);

}  // namespace tubula
