#include "tubula/filters/loops_cuda.cuh"
#include "tubula/filters/resample/box_backend.hpp"
#include "tubula/filters/resample/native_grid_backend.hpp"

namespace tubula {

void find_row_spans_cuda(const Context& context, const Grid<const float>& image, const VoxelBox& box,
                         float value, RowSpan* spans) {
  find_row_spans(CudaLoops{context}, image, box, value, spans);
}

void copy_box_cuda(const Context& context, const Grid<const float>& source, const Index3& first, float shift,
                   const Grid<float>& target) {
  launch_for_each(context, "copy a box", target.count(), [=] __device__(Index offset) {
    const Index3 voxel = first + target.voxel(offset);
    target.data[offset] = source(voxel.x, voxel.y, voxel.z) + shift;
  });
}

void mark_changes_cuda(const Context& context, const BitGrid& bits, std::uint8_t* changes) {
  mark_changes(CudaLoops{context}, bits, changes);
}

void pick_planes_cuda(const Context& context, const Grid<const std::uint8_t>& source, const Index* planes,
                      const Grid<std::uint8_t>& target) {
  pick_planes(CudaLoops{context}, source, planes, target);
}

}  // namespace tubula
