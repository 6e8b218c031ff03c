#include "tubula/enhance/vesselness.hpp"

#include <algorithm>
#include <cmath>

#include "tubula/compute/dispatch.hpp"
#include "tubula/core/error.hpp"
#include "tubula/enhance/vesselness/scale_space.hpp"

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

/// The response, scale and direction of a tile. Frangi's method needs gamma, or else finds nothing. Jerman's
/// takes the whole image's `peaks`, or measures them if there are none.
std::vector<Image> respond(ScaleSpace& space, const Tile& tile, const VesselnessOptions& options,
                           const std::vector<ScalePeak>& peaks, const ProgressSpan& span) {
  const auto output = [&](bool kept, int channels) {
    return kept ? tile.make_output(PixelType::float32, channels) : Image();
  };
  const bool is_frangi = options.method == VesselnessMethod::frangi;
  // Frangi's method takes every scale, and its first one writes all voxels.
  const bool blank = is_frangi && options.gamma;
  std::vector images{tile.make_output(PixelType::float32, 1, blank ? Fill::undefined : Fill::zeros),
                     output(options.keep_scale, 1), output(options.keep_direction, 3)};
  if (is_frangi && !options.gamma) return images;

  const auto values = [&](int image) { return static_cast<float*>(images[image].bytes()); };
  ResponseTarget target{values(0), values(1), values(2)};
  for (int axis = 0; axis < 3; ++axis)
    target.axes[axis] = tile.inputs[0].geometry().direction[axis].as<float>();
  for (std::size_t scale = 0; scale < options.sigmas.size(); ++scale) {
    ScaleView view = space.view(options.sigmas[scale]);
    const bool known = options.method == VesselnessMethod::jerman && !peaks.empty();
    view.contrast = static_cast<float>(known ? jerman_contrast(space, peaks[scale])
                                             : contrast_of(space, view, options.gamma.value_or(0)));
    target.blank = blank && scale == 0;
    target.is_last = !is_frangi || scale + 1 == options.sigmas.size();
    if (is_frangi || view.contrast > 0) TUBULA_DISPATCH(keep_best, tile.context, view, target);
    tile.report(span.at(static_cast<double>(scale + 1) / static_cast<double>(options.sigmas.size())));
  }
  return images;
}

}  // namespace

VesselnessOptions settled_options(const Geometry& whole, const VesselnessOptions& options) {
  check_options(options);
  VesselnessOptions settled = options;
  settled.sigmas = options.sigmas.empty() ? default_sigmas(whole) : ascending(options.sigmas);
  return settled;
}

TileNeeds vesselness_needs(const Context& context, const Geometry& whole, const VesselnessOptions& settled) {
  TileNeeds needs = scale_space_needs(context, whole, settled.sigmas.back());
  needs.stage = "vesselness";
  needs.output_bytes = sizeof(float) * (1 + (settled.keep_scale ? 1 : 0) + (settled.keep_direction ? 3 : 0));
  return needs;
}

Image vesselness_of_part(const Context& context, const Image& part, const VesselnessOptions& settled,
                         const std::vector<ScalePeak>& peaks) {
  const Tiling tiling(context, {part}, vesselness_needs(context, part.geometry(), settled));
  return tiling.stitch({part}, [&](const Tile& tile) {
    ScaleSpace space(tile.context, tile.inputs[0], settled);
    return respond(space, tile, settled, peaks, {});
  })[0];
}

Vesselness vesselness(const Context& context, const Image& image, const VesselnessOptions& options) {
  if (image.empty()) throw Error(ErrorKind::usage, "the image is empty");
  VesselnessOptions settled = settled_options(image.geometry(), options);
  const Tiling tiling(context, {image}, vesselness_needs(context, image.geometry(), settled));
  const Image input = tiling.place(image);

  // Tiles take a pass of their own to find the whole image's peaks. A single tile finds them as it goes.
  constexpr ProgressSpan kFirstHalf{0, 0.5};
  constexpr ProgressSpan kSecondHalf{0.5, 1};
  const bool finds_gamma = options.method == VesselnessMethod::frangi && !options.gamma;
  const bool two_passes = !tiling.whole() && (finds_gamma || options.method == VesselnessMethod::jerman);
  std::vector<ScalePeak> peaks;
  if (two_passes) {
    peaks = peaks_over_tiles(tiling, input, settled, settled.sigmas, kFirstHalf);
    if (finds_gamma) settled.gamma = automatic_gamma(peaks);
  }
  const auto work = [&](const Tile& tile) {
    ScaleSpace space(tile.context, tile.inputs[0], settled);
    if (two_passes || !finds_gamma) return respond(space, tile, settled, peaks, {});
    settled.gamma = automatic_gamma(peaks_in_core(space, tile, settled.sigmas, kFirstHalf));
    return respond(space, tile, settled, peaks, kSecondHalf);
  };
  const std::vector<Image> images = tiling.stitch({input}, work, two_passes ? kSecondHalf : ProgressSpan{});
  return {images[0], images[1], images[2], settled.sigmas, settled.gamma};
}

}  // namespace tubula
