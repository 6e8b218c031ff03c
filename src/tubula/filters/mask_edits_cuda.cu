#include "tubula/filters/loops_cuda.cuh"
#include "tubula/filters/mask_edits_backend.hpp"

namespace tubula {

void edit_mask_cuda(const Context& context, const MaskEdit& edit) {
  edit_mask(CudaLoops{context}, edit);
}

}  // namespace tubula
