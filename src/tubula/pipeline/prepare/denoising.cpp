#include "tubula/pipeline/chain.hpp"

#include "tubula/compute/overflow.hpp"
#include "tubula/enhance/diffusion/schedule.hpp"
#include "tubula/filters/resample/orient.hpp"

namespace tubula {
namespace {

VedOptions denoising(const Geometry& geometry) {
  const double voxel = geometry.finest_spacing();
  VedOptions options{.diffusion_time = 0.2 * voxel * voxel};
  for (const double voxels : {1.0, 1.7, 2.8, 4.8, 8.0}) options.sigmas.push_back(voxels * voxel);
  return options;
}

}  // namespace

void require_room_to_denoise(const Context& context, const Image& image) {
  const Geometry geometry = canonical_geometry(image.geometry());
  require_budget(computing_context(context), geometry.size, ved_needs(context, geometry, denoising(geometry)),
                 sizeof(float));
}

Image denoised(const Context& context, const Image& floats) {
  return to_device(context, ved(context, floats, denoising(floats.geometry())).image);
}

}  // namespace tubula
