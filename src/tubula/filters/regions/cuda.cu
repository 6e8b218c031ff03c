#include "tubula/compute/cuda/launch.cuh"
#include "tubula/filters/loops_cuda.cuh"
#include "tubula/filters/regions/label_backend.hpp"
#include "tubula/filters/regions/pieces_backend.hpp"

namespace tubula {

Index label_bits_cuda(const Context& context, const BitGrid& bits, Connectivity connectivity,
                      std::uint32_t* labels) {
  return label_bits(CudaLoops{context}, bits, connectivity, labels);
}

void copy_border_pieces_cuda(const Context& context, const BitGrid& bits, const BitGrid& kept) {
  copy_border_pieces(CudaLoops{context}, bits, kept);
}

void copy_pieces_cuda(const Context& context, const BitGrid& bits, const PieceRule& rule,
                      const BitGrid& kept) {
  copy_pieces(CudaLoops{context}, bits, rule, kept);
}

void spread_cuda(const Context& context, const TerritoryStep& step) {
  launch_for_each(context, "spread territories", step.front.size, step);
}

}  // namespace tubula
