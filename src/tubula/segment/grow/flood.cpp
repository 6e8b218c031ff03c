#include "tubula/segment/grow/flood.hpp"

#include "tubula/compute/dispatch.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/segment/grow/backend.hpp"

namespace tubula {
namespace {

Image readable(const Context& context, const Image& image) {
  return image.channels() == 1 && is_read_in_place(image.type()) ? to_device(context, image)
                                                                 : to_float(context, image);
}

}  // namespace

Flood flood(const Context& context, const Image& image, const Admission& admission,
            const std::vector<Index3>& seeds, Image* mask) {
  const auto on_device = [](const Context& chosen, const FloodJob& job) {
    return TUBULA_DISPATCH(flood, chosen, job);
  };
  return flood_by(on_device, context, image, admission, seeds, mask);
}

Flood flood_by(FloodBackend backend, const Context& context, const Image& image, const Admission& admission,
               const std::vector<Index3>& seeds, Image* mask) {
  const bool tests_bits = admission.test == Admission::Test::bits;
  const Image voxels = tests_bits ? Image() : readable(context, image);
  const Index3 size = tests_bits ? admission.bits.size : image.geometry().size;
  std::vector<FloodSeed> tested;
  tested.reserve(seeds.size());
  for (const Index3& seed : seeds) tested.push_back({seed});

  Flood result{BitMask(context, size)};
  FloodJob job{.admission = admission,
               .voxels = voxels.bytes(),
               .type = voxels.type(),
               .per_difference = (Vec3{0.5, 0.5, 0.5} / image.geometry().spacing).as<float>(),
               .region = result.region.grid(),
               .tiles = FloodTiles(size),
               .seeds = tested.data(),
               .seed_count = std::ssize(seeds),
               .first_seed = seeds.empty() ? Index3{} : seeds[0],
               .mask = mask == nullptr ? nullptr : mask->data<std::uint8_t>()};
  result.tally = backend(context, job);
  std::erase_if(tested, [](const FloodSeed& seed) { return seed.passes; });
  result.failed_seeds = std::move(tested);
  return result;
}

}  // namespace tubula
