#include "tubula/enhance/vesselness.hpp"

#include <algorithm>
#include <cmath>

#include "tubula/compute/dispatch.hpp"
#include "tubula/compute/memory.hpp"
#include "tubula/enhance/scale_space.hpp"

namespace tubula {
namespace {

/// From one voxel up to the aorta's width, as far as the grid suits that, in steps of at most sqrt(2).
std::vector<double> default_sigmas(const Geometry& geometry) {
  constexpr double kAortaSigma = 8;
  const double smallest = geometry.finest_spacing();
  const Vec3 extent = geometry.size.as<double>() * geometry.spacing;
  const double longest = std::max({extent.x, extent.y, geometry.dimension() == 3 ? extent.z : 0});
  const double largest = std::min(std::clamp(kAortaSigma, 4 * smallest, 24 * smallest), longest / 8);
  const int steps = static_cast<int>(std::ceil(2 * std::log2(largest / smallest) - 1e-6));
  std::vector<double> sigmas{smallest};
  for (int step = 1; step <= steps; ++step)
    sigmas.push_back(smallest * std::pow(largest / smallest, static_cast<double>(step) / steps));
  return sigmas;
}

}  // namespace

Vesselness vesselness(const Context& context, const Image& image, const VesselnessOptions& options) {
  check_options(options);
  ScaleSpace space(context, image, options);
  const Geometry& geometry = image.geometry();
  Vesselness result;
  result.sigmas = options.sigmas.empty() ? default_sigmas(geometry) : ascending(options.sigmas);

  ResponseTarget target;
  const auto add_output = [&](Image& output, int channels) {
    output = allocate_image(context, geometry, PixelType::float32, channels, Fill::zeros);
    return output.data<float>();
  };
  target.response = add_output(result.response, 1);
  if (options.keep_scale) target.scale = add_output(result.scale, 1);
  if (options.keep_direction) target.direction = add_output(result.direction, 3);
  for (int axis = 0; axis < 3; ++axis) target.axes[axis] = geometry.direction[axis].as<float>();

  if (options.method == VesselnessMethod::frangi) {
    result.gamma = options.gamma ? options.gamma : automatic_gamma(space, result.sigmas);
    if (!result.gamma) return result;
  }
  for (const double sigma : result.sigmas) {
    ScaleView view = space.view(sigma);
    view.contrast = static_cast<float>(contrast_of(space, view, result.gamma.value_or(0)));
    if (view.contrast > 0) TUBULA_DISPATCH(keep_best, context, view, target);
  }
  return result;
}

}  // namespace tubula
