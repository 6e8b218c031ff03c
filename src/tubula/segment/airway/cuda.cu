#include "tubula/filters/loops_cuda.cuh"
#include "tubula/segment/airway/stages.hpp"
#include "tubula/segment/airway/trachea_backend.hpp"

namespace tubula::airway {

void measure_holes_cuda(const Context& context, const Sampler& sample, int axis, const Grid<float>& lattice) {
  measure_holes(CudaLoops{context}, sample, axis, lattice);
}

void fill_outside_cuda(const Context& context, const std::uint8_t* within, float* values, Index count) {
  launch_for_each(context, "fill outside", count, [=] __device__(Index at) {
    if (within[at] == 0) values[at] = 0;
  });
}

}  // namespace tubula::airway
