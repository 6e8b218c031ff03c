// Segments numbered cross-sections of vessels from their seeds, at each setting of a method's knob.

#include "common.hpp"
#include "tubula/core/error.hpp"
#include "tubula/filters/resample/box.hpp"
#include "tubula/segment/contour.hpp"
#include "tubula/segment/grow.hpp"

namespace tubula::bench {
namespace {

Image segment(const Context& context, const Image& slice, const Vec3& seed, const std::string& method,
              double setting) {
  constexpr double kAboveVessels = 400;
  if (method == "chan-vese") return contour(context, slice, {seed}, {ContourMethod::chan_vese, setting}).mask;
  if (method == "snake") return contour(context, slice, {seed}, {ContourMethod::snake, setting}).mask;
  if (method == "band")
    return grow(context, slice, {{seed}, GrowRule::band, {}, {{setting, kAboveVessels}}}).mask;
  return grow(context, slice, {{seed}, method == "classic" ? GrowRule::classic : GrowRule::adaptive, setting})
      .mask;
}

/// The pixels found, and how many of them carry the section's number.
json count_pixels(const Image& mask, const std::int16_t* numbers, int number) {
  const auto* set = mask.data<std::uint8_t>();
  int found = 0;
  int correct = 0;
  for (Index i = 0; i < mask.geometry().voxel_count(); ++i) {
    found += set[i];
    correct += set[i] & (numbers[i] == number ? 1 : 0);
  }
  return {found, correct};
}

json sweep(const Context& context, const Image& volume, const json& request) {
  json truth_request = request;
  truth_request.update({{"input", request.at("truth")}, {"type", "int16"}});
  const Image truth = read_volume(truth_request);
  const Index3& size = volume.geometry().size;
  json counts = json::array();
  for (const json& seed : request.at("seeds")) {
    const Index3 voxel{seed.at(0), seed.at(1), seed.at(2)};
    const Image slice = crop(volume, {0, 0, voxel.z}, {size.x, size.y, voxel.z + 1});
    const Vec3 position = volume.geometry().index_to_world(voxel.as<double>());
    const std::int16_t* numbers = truth.data<std::int16_t>() + voxel.z * size.x * size.y;
    json& row = counts.emplace_back();
    for (const double setting : request.at("settings")) {
      try {
        const Image mask = to_host(context, segment(context, slice, position, request.at("method"), setting));
        row.push_back(count_pixels(mask, numbers, numbers[voxel.y * size.x + voxel.x]));
      } catch (const Error& error) {
        // A refused seed finds nothing.
        if (error.kind() != ErrorKind::input) throw;
        row.push_back({0, 0});
      }
    }
  }
  return {{"counts", counts}, {"seconds", {0}}};
}

const Job kLiverSectionsJob("liver_sections", sweep);

}  // namespace
}  // namespace tubula::bench
