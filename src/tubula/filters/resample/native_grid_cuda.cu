#include "tubula/filters/loops_cuda.cuh"
#include "tubula/filters/resample/native_grid_backend.hpp"

namespace tubula {

void mark_changes_cuda(const Context& context, const BitGrid& bits, std::uint8_t* changes) {
  mark_changes(CudaLoops{context}, bits, changes);
}

void pick_planes_cuda(const Context& context, const Grid<const std::uint8_t>& source, const Index* planes,
                      const Grid<std::uint8_t>& target) {
  pick_planes(CudaLoops{context}, source, planes, target);
}

}  // namespace tubula
