#include "tubula/filters/loops_cpu.hpp"
#include "tubula/filters/voxel_list_backend.hpp"

namespace tubula {

Buffer<Index> list_offsets_cpu(const Context& context, const BitGrid& bits) {
  return list_offsets(CpuLoops{context}, bits);
}

void gather_cpu(const Context& context, const float* image, const Buffer<Index>& offsets, float* values) {
  gather_values(CpuLoops{context}, image, offsets, values);
}

}  // namespace tubula
