#include "tubula/centerline/classic_ridges.hpp"

#include <algorithm>
#include <atomic>
#include <optional>

#include "tubula/centerline/ridges/backend.hpp"
#include "tubula/compute/dispatch.hpp"
#include "tubula/compute/tiling.hpp"
#include "tubula/core/message.hpp"
#include "tubula/filters/values/convert.hpp"

namespace tubula {
namespace {

void check_volume(const Image& volume) {
  if (volume.empty()) throw input_error("the image is empty; read or fill it first");
  if (volume.geometry().dimension() == 2) {
    throw input_error(
        "the classic method needs a volume, and this image has one slice; leave out <classic=true>");
  }
}

RidgeBand band_of(const ClassicRidgeOptions& options) {
  if (!(INT16_MIN <= options.low && options.low < options.high && options.high <= INT16_MAX)) {
    throw usage_error("<band> cannot be {},{}; give the lower end first, and both within -32768..32767",
                      options.low, options.high);
  }
  const auto whole = [](double value) { return nearest_int16(static_cast<float>(value)); };
  return {whole(std::floor(options.low)), whole(std::ceil(options.high)), whole(std::floor(2 * options.low)),
          whole(std::ceil(2 * options.high))};
}

CrestLimits limits_of(const ClassicRidgeOptions& options) {
  if (!(options.k >= 0)) throw usage_error("<k> cannot be {}; give a slope of 0 or more", options.k);
  if (!(options.r >= 0 && options.r <= 1))
    throw usage_error("-r cannot be {}; give a roundness from 0 to 1", options.r);
  constexpr double kAboveEverySlope = 1 << 16;
  return {static_cast<int>(std::min(std::ceil(2 * options.k), kAboveEverySlope)),
          static_cast<float>(options.r - kEigenvalueTolerance)};
}

Image as_int16(const Context& context, const Image& volume) {
  if (volume.type() == PixelType::int16 && volume.channels() == 1) return to_device(context, volume);
  const Image floats = to_float(context, volume);
  Image values = allocate_image(context, volume.geometry(), PixelType::int16);
  TUBULA_DISPATCH(round_to_int16, context, floats.data<float>(), volume.geometry().voxel_count(),
                  values.data<std::int16_t>());
  return values;
}

struct SmoothedVolume {
  Image values;
  Buffer<std::int16_t> smoothed;

  SmoothedVolume(const Context& context, const Image& volume)
      : values(as_int16(context, volume)), smoothed(context, volume.geometry().voxel_count()) {
    TUBULA_DISPATCH(smooth_binomial, context, read_grid<std::int16_t>(values), smoothed.data());
  }

  CrestList crests(const Context& context, const RidgeBand& band, const VoxelBox& core) const {
    const RidgeVolume volume{read_grid<std::int16_t>(values), smoothed.data(), core};
    return TUBULA_DISPATCH(list_crests, context, volume, band);
  }
};

TileNeeds tile_needs() {
  // The values, their smoothed and banded forms, the candidates' bits, and a crest at worst.
  constexpr std::size_t kWorkingBytes = 3 * sizeof(std::int16_t) + 1 + sizeof(Crest);
  // A neighbour's smoothing reaches two voxels, and the first two of a tile are not smoothed.
  return {.stage = "classic ridges",
          .halo = {3, 3, 3},
          .working_bytes = kWorkingBytes,
          .output_bytes = 1,
          .scratch_bytes = [](const Index3&) { return std::size_t{1024}; }};
}

/// `ridges` starts as zeros.
ClassicRidges mark(const Context& context, Image ridges, const CrestList& list, const CrestLimits& limits) {
  const Index marked = TUBULA_DISPATCH(mark_crests, context, list, limits, ridges.data<std::uint8_t>());
  return {ridges, list.candidates, marked};
}

}  // namespace

struct ClassicRidgeFinder::State {
  Context context;
  SmoothedVolume volume;
  std::optional<RidgeBand> band;  ///< The one that `list` is for.
  CrestList list;
};

ClassicRidgeFinder::ClassicRidgeFinder(const Context& context, const Image& volume) {
  check_volume(volume);
  state_ = std::make_unique<State>(State{context, {context, volume}});
}

ClassicRidgeFinder::ClassicRidgeFinder(ClassicRidgeFinder&& other) noexcept = default;
ClassicRidgeFinder& ClassicRidgeFinder::operator=(ClassicRidgeFinder&& other) noexcept = default;
ClassicRidgeFinder::~ClassicRidgeFinder() = default;

ClassicRidges ClassicRidgeFinder::find(const ClassicRidgeOptions& options) {
  const RidgeBand band = band_of(options);
  const CrestLimits limits = limits_of(options);
  State& state = *state_;
  const Geometry& geometry = state.volume.values.geometry();
  if (state.band != band) {
    // The old list goes first, to make room.
    state.band.reset();
    state.list = {};
    state.list = state.volume.crests(state.context, band, {{}, geometry.size});
    state.band = band;
  }
  return mark(state.context, allocate_image(state.context, geometry, PixelType::uint8, 1, Fill::zeros),
              state.list, limits);
}

ClassicRidges classic_ridges(const Context& context, const Image& volume,
                             const ClassicRidgeOptions& options) {
  const RidgeBand band = band_of(options);
  const CrestLimits limits = limits_of(options);
  check_volume(volume);
  const Tiling tiling(context, {volume}, tile_needs());
  std::atomic<Index> candidates = 0;
  std::atomic<Index> ridge_voxels = 0;
  const std::vector<Image> images = tiling.stitch({volume}, [&](const Tile& tile) {
    const CrestList list = SmoothedVolume(tile.context, tile.inputs[0]).crests(tile.context, band, tile.core);
    const ClassicRidges part = mark(tile.context, tile.make_output(PixelType::uint8), list, limits);
    candidates += part.candidates;
    ridge_voxels += part.ridge_voxels;
    return std::vector{part.ridges};
  });
  return {images[0], candidates, ridge_voxels};
}

}  // namespace tubula
