// Times region growing from an image on the device to a mask there, and on a GPU the other ways to control
// it.

#include "tubula/segment/grow.hpp"

#include <algorithm>
#include <cstring>

#include "common.hpp"
#include "grow_cuda.hpp"

namespace tubula::bench {
namespace {

GrowOptions options_of(const json& request, const Geometry& geometry, const Index3& seed) {
  GrowOptions options{.seeds = {geometry.index_to_world(seed.as<double>())}};
  if (request.contains("k")) return {options.seeds, GrowRule::classic, request.at("k").get<double>()};
  if (request.contains("band"))
    return {options.seeds, GrowRule::band, {}, request.at("band").get<std::array<double, 2>>()};
  return options;
}

json time_variants(const Context& context, const Image& image, const GrowOptions& options, const Index3& seed,
                   const Image& expected, const json& request) {
  std::vector<std::pair<std::string, FloodBackend>> variants;
#if TUBULA_HAS_CUDA
  if (context.device() == Device::cuda && options.rule != GrowRule::adaptive)
    variants = {{"Static", flood_static},
                {"Relaunching tiles", flood_relaunching_bits},
                {"Relaunching voxels", flood_relaunching}};
#endif
  const auto [low, high] = options.band.value_or(std::array<double, 2>{});
  const Admission admission{.test = options.band ? Admission::Test::band : Admission::Test::gradient,
                            .low = static_cast<float>(low),
                            .high = static_cast<float>(high),
                            .k = options.k.value_or(0)};
  json reports = json::object();
  for (const auto& variant : variants) {
    Image mask;
    json& report = reports[variant.first] = measure(context, request, [&] {
      mask = allocate_image(context, image.geometry(), PixelType::uint8, 1, Fill::zeros);
      flood_by(variant.second, context, image, admission, {seed}, &mask);
    });
    report["equal"] =
        std::memcmp(to_host(context, mask).bytes(), expected.bytes(), expected.byte_count()) == 0;
  }
  return reports;
}

json time_growth(const Context& context, const Image& volume, const json& request) {
  // The DICOM reader gives the chest scan this type.
  Image widened(volume.geometry(), PixelType::int32);
  std::copy_n(volume.data<std::int16_t>(), volume.geometry().voxel_count(), widened.data<std::int32_t>());
  const Image image = to_device(context, widened);
  const json& voxel = request.at("seed");
  const Index3 seed{voxel.at(0), voxel.at(1), voxel.at(2)};
  const GrowOptions options = options_of(request, image.geometry(), seed);
  Growth region;
  json report = measure(context, request, [&] { region = grow(context, image, options); });
  const Image mask = to_host(context, region.mask);
  write_volume(mask, request.at("output"));
  report["variants"] = time_variants(context, image, options, seed, mask, request);
  return report;
}

const Job kGrowJob("grow", time_growth);

}  // namespace
}  // namespace tubula::bench
