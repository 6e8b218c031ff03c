#pragma once

#include "tubula/navigate/tracker.hpp"

namespace tubula::tracking {

struct Sighting {
  Landmark kind = Landmark::none;
  PicturePoint place;  ///< In the view.
};

/// Finds the flare, a small bright spot in the dark of the lumen, or else the centre of that dark. Of several
/// it prefers those near `expected`, a place in the view.
Sighting find_landmark(const float* thumbnail, const PicturePoint& expected);

}  // namespace tubula::tracking
