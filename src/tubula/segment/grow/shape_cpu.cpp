#include "tubula/filters/loops_cpu.hpp"
#include "tubula/segment/grow/shape_backend.hpp"

namespace tubula {

void add_rim_cpu(const Context& context, const RimJob& job) {
  add_rim(CpuLoops{context}, job);
}

void unite_bits_cpu(const Context& context, const BitGrid& part, const BitGrid& whole) {
  unite_bits(CpuLoops{context}, part, whole);
}

Index weigh_shape_cpu(const Context& context, const BitGrid& bits, const ShapeWeights& weights) {
  return weigh_shape(CpuLoops{context}, bits, weights);
}

}  // namespace tubula
