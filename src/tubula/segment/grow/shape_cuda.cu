#include "tubula/filters/loops_cuda.cuh"
#include "tubula/segment/grow/shape_backend.hpp"

namespace tubula {

void add_rim_cuda(const Context& context, const RimJob& job) {
  add_rim(CudaLoops{context}, job);
}

void unite_bits_cuda(const Context& context, const BitGrid& part, const BitGrid& whole) {
  unite_bits(CudaLoops{context}, part, whole);
}

Index weigh_shape_cuda(const Context& context, const BitGrid& bits, const ShapeWeights& weights) {
  return weigh_shape(CudaLoops{context}, bits, weights);
}

}  // namespace tubula
