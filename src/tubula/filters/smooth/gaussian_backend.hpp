#pragma once

#include <array>
#include <functional>
#include <vector>

#include "tubula/compute/grid.hpp"
#include "tubula/core/portable.hpp"
#include "tubula/filters/smooth/gaussian.hpp"

namespace tubula {

/// A symmetric kernel per axis, from its centre outward. Each radius is less than the image's size.
struct SeparableKernel {
  std::array<std::vector<float>, 3> weights;
  Border border = Border::repeat;
  Index3 size;  ///< Of the image.

  Index radius(int axis) const { return static_cast<Index>(weights[axis].size()) - 1; }
};

constexpr Index clamp_index(Index i, Index size) {
  return i < 0 ? 0 : i >= size ? size - 1 : i;
}

/// Any sample `i` of a line is 2 line[edge] - line[mirror]. The two are equal where it is a plain copy.
struct SampleSource {
  Index edge;
  Index mirror;
};

constexpr SampleSource sample_source(Index i, Index size, Border border) {
  const Index edge = clamp_index(i, size);
  return {edge, border == Border::repeat ? edge : clamp_index(2 * edge - i, size)};
}

TUBULA_PORTABLE float extended_sample(const float* line, Index stride, Index i, Index size, Border border) {
  const SampleSource from = sample_source(i, size, border);
  const float edge = line[from.edge * stride];
  return edge + (edge - line[from.mirror * stride]);
}

/// Runs `pass(source, target)` on the latest result and a free volume. The target becomes the latest result.
using SmoothingPass = std::function<void(Grid<const float>, Grid<float>)>;
using PassRunner = std::function<void(const SmoothingPass&)>;

/// For kernels of up to this radius.
std::size_t smoothing_scratch_cpu(const Context& context, const Index3& size, const Index3& radius);

void smooth_cpu(const Context& context, const SeparableKernel& kernel, const PassRunner& run);
void smooth_cuda(const Context& context, const SeparableKernel& kernel, const PassRunner& run);

}  // namespace tubula
