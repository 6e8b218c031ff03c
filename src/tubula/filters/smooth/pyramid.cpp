#include "tubula/filters/smooth/pyramid.hpp"

#include <algorithm>
#include <cmath>

namespace tubula {

Image Pyramid::at(int octave) {
  constexpr Index kShortestAxis = 4;
  while (std::ssize(levels_) <= octave) {
    const double wanted =
        std::ldexp(levels_[0].geometry().finest_spacing(), static_cast<int>(levels_.size()));
    const Geometry& geometry = levels_.back().geometry();
    std::array<bool, 3> halve{};
    for (int axis = 0; axis < 3; ++axis)
      halve[axis] = geometry.spacing[axis] < 0.7 * wanted && geometry.size[axis] >= kShortestAxis;
    levels_.push_back(downsample(context_, levels_.back(), halve));
  }
  return levels_[octave];
}

Image Pyramid::no_coarser_than(double spacing) {
  const Geometry& whole = levels_[0].geometry();
  const double factor = std::min(spacing / whole.finest_spacing(), static_cast<double>(whole.size.x));
  return at(std::max(std::ilogb(factor), 0));
}

}  // namespace tubula
