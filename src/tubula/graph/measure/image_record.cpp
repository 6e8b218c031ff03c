#include "tubula/graph/measure/image_record.hpp"

#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/filters/values/convert.hpp"

namespace tubula {

double voxel_size(const Geometry& grid) {
  return grid.spacing.x * grid.spacing.y * (grid.dimension() == 3 ? grid.spacing.z : 1);
}

ImageRecord record_of(const Context& context, const Image& mask, double examined) {
  const Geometry& grid = mask.geometry();
  ImageRecord record{grid,
                     examined != 0 ? examined : voxel_size(grid) * static_cast<double>(grid.voxel_count())};
  if (mask.empty()) return record;
  const bool is_bytes = mask.type() == PixelType::uint8 && mask.channels() == 1;
  record.mask_voxels = count_set(context, to_host(context, is_bytes ? mask : to_mask(context, mask)));
  return record;
}

}  // namespace tubula
