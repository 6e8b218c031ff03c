#include "tubula/filters/binary/holes_backend.hpp"
#include "tubula/filters/loops_cuda.cuh"

namespace tubula {

void set_holes_cuda(const Context& context, const HoleSearch& search, const BitGrid& filled) {
  set_holes(CudaLoops{context}, search, filled);
}

void mark_skirts_cuda(const Context& context, const HolePainting& painting) {
  mark_skirts(CudaLoops{context}, painting);
}

void paint_skirts_cuda(const Context& context, const HolePainting& painting, const Buffer<Index>& voxels) {
  paint_skirts(CudaLoops{context}, painting, voxels);
}

}  // namespace tubula
