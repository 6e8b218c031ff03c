#pragma once

#include "tubula/segment/grow.hpp"

namespace tubula {

inline constexpr double kAdaptiveK = 0.5;

/// `grow` under the adaptive rule, for seeds inside the image. A seed that starts nothing gets a warning.
Growth grow_adaptively(const Context& context, const Image& image, const std::vector<Vec3>& seeds, double k);

}  // namespace tubula
