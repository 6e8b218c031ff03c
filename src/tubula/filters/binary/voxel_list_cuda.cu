#include "tubula/filters/binary/voxel_list_backend.hpp"
#include "tubula/filters/loops_cuda.cuh"

namespace tubula {

Buffer<Index> list_offsets_cuda(const Context& context, const BitGrid& bits) {
  return list_offsets(CudaLoops{context}, bits);
}

void gather_cuda(const Context& context, const float* image, const Buffer<Index>& offsets, float* values) {
  gather_values(CudaLoops{context}, image, offsets, values);
}

}  // namespace tubula
