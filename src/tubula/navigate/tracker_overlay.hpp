#pragma once

#include "tubula/navigate/tracker.hpp"

namespace tubula::tracking {

/// The host frame that `tracker` took last, with the landmark and the strip's cells drawn in, above the two
/// strips that gave `motion`. The picture is RGB, and its size depends only on the frame's.
Image draw_overlay(const Tracker& tracker, const Image& frame, const Motion& motion);

}  // namespace tubula::tracking
