#include "tubula/filters/loops_cuda.cuh"
#include "tubula/filters/regions/pieces_backend.hpp"

namespace tubula {

void copy_pieces_cuda(const Context& context, const BitGrid& bits, const PieceRule& rule,
                      const BitGrid& kept) {
  copy_pieces(CudaLoops{context}, bits, rule, kept);
}

}  // namespace tubula
