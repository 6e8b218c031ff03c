#include "tubula/filters/smooth/gaussian.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tubula/compute/dispatch.hpp"
#include "tubula/compute/memory.hpp"
#include "tubula/core/message.hpp"
#include "tubula/filters/smooth/gaussian_backend.hpp"

namespace tubula {
namespace {

constexpr double kRadiusInSigmas = 4;

/// Half a sampled bell whose whole sums to one.
std::vector<double> sampled_bell(double width, Index radius) {
  std::vector<double> weights(radius + 1, 1.0);
  double sum = 1;
  for (Index k = 1; k <= radius; ++k) {
    const double distance = static_cast<double>(k) / width;
    weights[k] = std::exp(-0.5 * distance * distance);
    sum += 2 * weights[k];
  }
  for (double& weight : weights) weight /= sum;
  return weights;
}

double variance_of(const std::vector<double>& weights) {
  double variance = 0;
  for (std::size_t k = 1; k < weights.size(); ++k) variance += 2 * weights[k] * static_cast<double>(k * k);
  return variance;
}

/// Sampling and truncation both lose variance, so the bell is widened until it is back.
std::vector<double> bell_of_variance(double sigma) {
  const Index radius = smoothing_radius(sigma);
  double narrow = sigma;
  double wide = 1.01 * sigma + 0.3;
  while (wide - narrow > 1e-6 * wide) {
    const double width = (narrow + wide) / 2;
    (variance_of(sampled_bell(width, radius)) < sigma * sigma ? narrow : wide) = width;
  }
  return sampled_bell(narrow, radius);
}

/// The kernel for a line of `size` voxels. Taps past the whole line move to equivalent nearer ones.
std::vector<float> line_kernel(double sigma, Index size, Border border) {
  if (sigma < 1e-4 || size == 1) return {1.0F};
  const Index last = size - 1;
  // A bell this much wider than the line is flat on it.
  const std::vector<double> bell = bell_of_variance(std::min(sigma, 100 * static_cast<double>(size)));
  const auto taps = static_cast<Index>(bell.size());
  std::vector<double> folded(std::min(taps, size));
  folded[0] = bell[0];
  for (Index k = 1; k < taps; ++k) {
    const Index phase = k % (2 * last);
    const Index nearer = border == Border::repeat ? std::min(k, last) : std::min(phase, 2 * last - phase);
    folded[nearer] += nearer == 0 ? 2 * bell[k] : bell[k];
  }
  return {folded.begin(), folded.end()};
}

}  // namespace

Index smoothing_radius(double sigma_in_voxels) {
  return std::max<Index>(1, std::llround(kRadiusInSigmas * sigma_in_voxels));
}

Image Smoother::operator()(const Context& context, const Image& floats, const Vec3& sigma) {
  if (floats.channels() != 1) throw usage_error("smoothing needs an image of one channel");
  Image latest = to_device(context, floats);
  const Geometry& geometry = floats.geometry();
  SeparableKernel kernel{.border = border_, .size = geometry.size};
  for (int axis = 0; axis < 3; ++axis) {
    if (!std::isfinite(sigma[axis]) || sigma[axis] < 0)
      throw usage_error("sigma must be finite and not negative, not {}", sigma[axis]);
    kernel.weights[axis] = line_kernel(sigma[axis] / geometry.spacing[axis], geometry.size[axis], border_);
  }
  TUBULA_DISPATCH(smooth, context, kernel, [&](const SmoothingPass& pass) {
    Image& target = latest.bytes() == first_.bytes() ? second_ : first_;
    if (target.empty()) target = allocate_image(context, geometry, PixelType::float32);
    pass(read_grid<float>(latest), write_grid<float>(target));
    latest = target;
  });
  return latest;
}

std::size_t smoothing_scratch(const Context& context, const Index3& size, const Vec3& sigma_in_voxels) {
  Index3 radius;
  for (int axis = 0; axis < 3; ++axis) {
    radius[axis] = static_cast<Index>(
        std::min(kRadiusInSigmas * sigma_in_voxels[axis] + 1, static_cast<double>(size[axis] - 1)));
  }
  if (context.device() == Device::cpu) return smoothing_scratch_cpu(context, size, radius);
  // A GPU holds only the padded weights of one axis.
  return sizeof(float) * (2 * std::max({radius.x, radius.y, radius.z}) + 64);
}

Image gaussian(const Context& context, const Image& floats, const Vec3& sigma) {
  return Smoother(Border::repeat)(context, floats, sigma);
}

void check_sigmas(const std::vector<double>& sigmas) {
  for (const double sigma : sigmas) {
    if (!std::isfinite(sigma) || sigma <= 0)
      throw usage_error("<sigmas> holds {}; give positive widths, such as 0.5,1,2", sigma);
  }
}

std::vector<double> ascending(std::vector<double> sigmas) {
  std::ranges::sort(sigmas);
  sigmas.erase(std::unique(sigmas.begin(), sigmas.end()), sigmas.end());
  return sigmas;
}

TileNeeds search_needs(const Context& context) {
  constexpr double kWidestSigma = 2;
  const Index halo = smoothing_radius(kWidestSigma);
  return {.stage = "the search for vessels",
          .halo = {halo, halo, halo},
          .working_bytes = 2 * sizeof(float),  // The smoother's two volumes, of which one is the result.
          .scratch_bytes = [device = computing_context(context)](const Index3& size) {
            return smoothing_scratch(device, size, {kWidestSigma, kWidestSigma, kWidestSigma});
          }};
}

Image gaussian_pass(const Context& context, const Image& floats, const Vec3& sigma,
                    const ProgressSpan& span) {
  return chain_pass(context, floats, search_needs(context), span,
                    [&](const Tile& tile) { return gaussian(tile.context, tile.inputs[0], sigma); });
}

Image gaussian_pass_over(const Context& context, Image floats, const Vec3& sigma, const ProgressSpan& span) {
  const std::vector<Slab> slabs = slabs_of(context, floats.geometry());
  if (slabs.size() == 1) return gaussian_pass(context, floats, sigma, span);
  // A slab's result waits until the next slab has read its halo.
  SlabImage waiting;
  for (const Slab& slab : slabs) {
    const SlabImage done = std::exchange(waiting, gaussian_in(context, {floats}, slab, sigma));
    if (!done.image.empty()) done.copy_into(context, floats);
  }
  waiting.copy_into(context, floats);
  report_progress(context, search_needs(context).stage, span.to);
  return floats;
}

SlabImage gaussian_in(const Context& context, const SlabImage& floats, const Slab& slab, const Vec3& sigma) {
  SlabImage part = floats.within(slab.widened(smoothing_radius(sigma.z / floats.image.geometry().spacing.z)));
  part.image = gaussian(context, part.image, sigma);
  return part.within(slab);
}

}  // namespace tubula
