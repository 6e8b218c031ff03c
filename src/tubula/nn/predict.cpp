#include <algorithm>

#include "tubula/compute/dispatch.hpp"
#include "tubula/compute/overflow.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/nn/backend.hpp"

namespace tubula::nn {
namespace {

/// How far away an input still matters, and the voxels that a tile may skip to pool as the whole image does.
Index3 halo_of(const UNet& network, Device device) {
  Index3 cell{network.fold, network.fold, 1};
  Index3 halo;
  for (const Level& level : network.levels) {
    // In a square, every input bears on every output's rounding.
    const Index reach = level.down.has_squares && device == Device::cpu ? kSquare : 1;
    halo += cell * (reach * (&level == &network.levels.back() ? 2 : 3));
    cell = cell * level.pool;
  }
  halo += (cell - Index3{1, 1, 1}) * 2;
  if (network.dimension == 2) halo.z = 0;
  return halo;
}

/// An upper bound on the activations that are held at once, in values for each voxel.
double values_per_voxel(const UNet& network) {
  double share = 1.0 / (network.fold * network.fold);
  double skips = 0;
  double most = 0;
  for (const Level& level : network.levels) {
    const int width = level.down.output_blocks();
    const int others =
        std::max({level.enter.input_blocks(), width, skips == 0 ? network.head.output_blocks() : 0});
    most = std::max(most, skips + share * (width + others));
    skips += share * width;
    share /= static_cast<double>(level.pool.x * level.pool.y * level.pool.z);
    most = std::max(most, skips + share * (level.narrow.input_blocks() + width));
  }
  return kBlock * most;
}

Index3 rounded_up(const Index3& size, const Index3& unit) {
  return Index3{divide_up(size.x, unit.x), divide_up(size.y, unit.y), divide_up(size.z, unit.z)} * unit;
}

}  // namespace

Index3 stride_of(const UNet& network) {
  Index3 stride{network.fold, network.fold, 1};
  for (const Level& level : network.levels) stride = stride * level.pool;
  return stride;
}

std::vector<Image> predict(const Context& context, const UNet& network, const std::vector<Image>& colours) {
  const Inputs whole = prepare_inputs(context, network.normalisation, colours);
  const std::size_t results = network.tells_classes() ? 2 : network.outputs.size();
  const Index3 stride = stride_of(network);
  const Device device = computing_context(context).device();
  const double bytes = values_per_voxel(network) * (device == Device::cuda ? 2 : 4);
  const TileNeeds needs{.stage = "segmenting",
                        .halo = halo_of(network, device),
                        .output_bytes = results * sizeof(float),
                        .scratch_bytes = [&](const Index3& size) {
                          const Vec3 padded = rounded_up(size, stride).as<double>();
                          return static_cast<std::size_t>(bytes * padded.x * padded.y * padded.z) +
                                 4 * network.parameters.size();
                        }};
  return Tiling(context, whole.planes, needs).stitch(whole.planes, [&](const Tile& tile) {
    std::vector<Image> outputs(results);
    for (Image& output : outputs) output = tile.make_output(PixelType::float32);
    const Inputs inputs{tile.inputs, whole.colours, whole.rule};
    const Pass pass{network, inputs, rounded_up(tile.offset, stride) - tile.offset, outputs, tile.report};
    TUBULA_DISPATCH(run, tile.context, pass);
    return outputs;
  });
}

}  // namespace tubula::nn
