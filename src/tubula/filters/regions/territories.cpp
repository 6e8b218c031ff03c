#include "tubula/filters/regions/territories.hpp"

#include "tubula/compute/dispatch.hpp"
#include "tubula/filters/regions/claims_cpu.hpp"
#include "tubula/filters/regions/territories_backend.hpp"

namespace tubula {
namespace {

void spread_cpu(const Context& context, const TerritoryStep& step) {
  for_each_of_front(context, step, [](const TerritoryStep& part, Index item) { part(item); });
}

}  // namespace

Image separate_territories(const Context& context, const Image& mask, std::span<const OwnedVoxel> starts) {
  Image kept = allocate_image(context, mask.geometry(), PixelType::uint8, 1, Fill::zeros);
  const Buffer<OwnedVoxel> device_starts(context, starts);
  advance_fronts(context, mask.geometry().voxel_count(), device_starts.size(), 26, Front::kMostSteps,
                 [&](const Front& front) {
                   const TerritoryStep step{read_grid<std::uint8_t>(mask), kept.data<std::uint8_t>(),
                                            device_starts.data(), front};
                   TUBULA_DISPATCH(spread, context, step);
                 });
  return kept;
}

}  // namespace tubula
