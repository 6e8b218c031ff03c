#pragma once

#include <vector>

#include "tubula/filters/pyramid.hpp"
#include "tubula/filters/vessel_limits.hpp"

namespace tubula {

/// The middles of wide, even stretches of well enhanced blood in a CT, as sections. The ascending aorta and
/// the chambers are too short and too crowded to show a tube, but nothing else is so bright, wide and even.
std::vector<Section> find_blood_pools(const Context& context, Pyramid& scan, const VesselLimits& limits);

}  // namespace tubula
