#include "tubula/filters/binary/mask_edits_backend.hpp"
#include "tubula/filters/loops_cuda.cuh"

namespace tubula {

void edit_mask_cuda(const Context& context, const MaskEdit& edit) {
  edit_mask(CudaLoops{context}, edit);
}

}  // namespace tubula
