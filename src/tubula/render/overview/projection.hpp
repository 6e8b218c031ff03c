#pragma once

#include <array>
#include <optional>
#include <vector>
#include "tubula/compute/context.hpp"

namespace tubula {

/// The maxima of an image along one index axis. The lower of the other two axes runs fastest.
struct Projection {
  Index width = 0;
  Index height = 0;
  std::vector<float> values;

  float at(Index column, Index row) const { return values[row * width + column]; }
};

struct Projections {
  Geometry geometry;
  std::array<Projection, 3> along;  ///< Along x, y and z.
  /// The values that show as black and as lightest. Without any, they are taken from the projections.
  std::optional<std::array<float, 2>> window;
};

/// The three maximum-intensity projections, on the host. One channel of uint8 or of finite floats is read in
/// a single pass; any other image is converted first.
Projections project(const Context& context, const Image& image);

// `image` is one channel of uint8 or float32. The projections come with their sizes, and get their values.
void project_cpu(const Context& context, const Image& image, Projections& projections);
void project_cuda(const Context& context, const Image& image, Projections& projections);

}  // namespace tubula
