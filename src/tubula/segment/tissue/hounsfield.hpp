#pragma once

#include "tubula/compute/context.hpp"

namespace tubula {

/// Whether an image's values are those of a CT.
struct Hounsfield {
  enum class Certainty {
    no,
    possible,  ///< It holds tissue but no air, as a crop may. Other images can look so too.
    sure,
  };
  Certainty certainty = Certainty::no;
  float water = 0;  ///< The stored value of 0 HU.

  /// The most that noise can spread the second derivative at a scale of `sigma` mm, times sigma squared.
  /// Any more comes from anatomy, which fills a scan with coarse voxels.
  double most_noise(double sigma) const;
};

/// `floats` is on the context's device, and has not been smoothed. `in_air` says that padding of air's value
/// was cut from it.
Hounsfield hounsfield_units(const Context& context, const Image& floats, bool in_air = false);

}  // namespace tubula
