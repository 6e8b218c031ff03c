#include "tubula/filters/binary/voxel_list_backend.hpp"
#include "tubula/filters/loops_cpu.hpp"

namespace tubula {

Buffer<Index> list_offsets_cpu(const Context& context, const BitGrid& bits) {
  return list_offsets(CpuLoops{context}, bits);
}

void gather_cpu(const Context& context, const float* image, const Buffer<Index>& offsets, float* values) {
  gather_values(CpuLoops{context}, image, offsets, values);
}

}  // namespace tubula
