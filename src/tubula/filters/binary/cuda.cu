#include "tubula/filters/binary/holes_backend.hpp"
#include "tubula/filters/binary/voxel_list_backend.hpp"
#include "tubula/filters/loops_cuda.cuh"

namespace tubula {

void set_holes_cuda(const Context& context, const HoleSearch& search, const BitGrid& filled) {
  set_holes(CudaLoops{context}, search, filled);
}

void mark_halos_cuda(const Context& context, const HolePainting& painting) {
  mark_halos(CudaLoops{context}, painting);
}

void paint_halos_cuda(const Context& context, const HolePainting& painting, const Buffer<Index>& voxels) {
  paint_halos(CudaLoops{context}, painting, voxels);
}

void edit_mask_cuda(const Context& context, const MaskEdit& edit) {
  edit_mask(CudaLoops{context}, edit);
}

Buffer<Index> list_offsets_cuda(const Context& context, const BitGrid& bits) {
  return list_offsets(CudaLoops{context}, bits);
}

void gather_values_cuda(const Context& context, const float* image, const Buffer<Index>& offsets,
                        float* values) {
  gather_values(CudaLoops{context}, image, offsets, values);
}

}  // namespace tubula
