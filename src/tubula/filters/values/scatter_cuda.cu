#include "tubula/filters/loops_cuda.cuh"
#include "tubula/filters/values/scatter_backend.hpp"

namespace tubula {

void probe_bends_cuda(const Context& context, const Grid<const float>& image, const Vec3& sigma_in_voxels,
                      Bend* bends) {
  probe_bends(CudaLoops{context}, image, sigma_in_voxels, bends);
}

}  // namespace tubula
