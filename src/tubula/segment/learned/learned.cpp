#include "tubula/segment/learned/learned.hpp"

#include "tubula/core/message.hpp"
#include "tubula/filters/resample/rescale.hpp"
#include "tubula/filters/values/convert.hpp"

// fundus-vessels.safetensors, which cmake/Embed.cmake puts into the library.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" const char tubula_fundus_vessels[], tubula_fundus_vessels_end[];

namespace tubula {

void check_suits(const nn::UNet& network, const Geometry& geometry) {
  if (network.dimension != geometry.dimension()) {
    throw input_error("the <model> is for {}D images, and this one is {}D; train one on scans like it",
                      network.dimension, geometry.dimension());
  }
  if (network.scale.units == Units::mm && geometry.units != Units::mm) {
    throw input_error(
        "the image has no voxel size, and the model was trained on scans "
        "that had one; give it with <spacing>");
  }
}

Geometry working_grid(const nn::UNet& network, const Geometry& geometry, const VoxelBox& box) {
  // Beyond this, a unit is wrong, and the work would have no end.
  constexpr double kMostChange = 8;
  const nn::Scale& scale = network.scale;
  const Vec3 spacing = scale.units == Units::mm ? scale.spacing : scale.spacing * geometry.spacing;
  for (int axis = 0; axis < geometry.dimension() && scale.units == Units::mm; ++axis) {
    const double ratio = geometry.spacing[axis] / spacing[axis];
    if (ratio < kMostChange && ratio > 1 / (kMostChange * kMostChange)) continue;
    throw input_error(
        "the image has voxels of {:.3g} mm along an axis where the model "
        "works at {:.3g}; check the <spacing>, or "
        "train a model on scans like this one",
        geometry.spacing[axis], spacing[axis]);
  }
  return grid_over(geometry, box, spacing);
}

Prediction find_lumen(const Context& context, const nn::UNet& network, const Image& image,
                      const Geometry& grid) {
  const bool loses_colour = network.channels == 1 && image.channels() >= 3;
  const std::vector<Image> outputs =
      nn::predict(context, network, rescale(context, loses_colour ? to_float(context, image) : image, grid));
  return {to_device(context, outputs[0]), network.tells_classes() ? to_device(context, outputs[1]) : Image()};
}

const nn::UNet& fundus_network() {
  static const nn::UNet network = nn::parse_unet({tubula_fundus_vessels, tubula_fundus_vessels_end});
  return network;
}

}  // namespace tubula
