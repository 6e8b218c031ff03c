#include "tubula/filters/smooth/gaussian.hpp"

namespace tubula {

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

}  // namespace tubula
