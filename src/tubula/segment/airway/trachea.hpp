#pragma once

#include <vector>

#include "tubula/compute/context.hpp"

namespace tubula::airway {

/// A column of air inside tissue.
struct AirColumn {
  Vec3f middle;  ///< In lengths along the index axes.
  float length = 0;
  float radius = 0;
};

/// The columns that run roughly along an index axis of a CT on the context's device, the most like a trachea
/// first.
std::vector<AirColumn> find_air_columns(const Context& context, const Image& floats, int axis);

}  // namespace tubula::airway
