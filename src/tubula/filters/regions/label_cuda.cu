#include "tubula/filters/loops_cuda.cuh"
#include "tubula/filters/regions/label_backend.hpp"

namespace tubula {

Index label_cuda(const Context& context, const BitGrid& bits, Connectivity connectivity,
                 std::uint32_t* labels) {
  return label_bits(CudaLoops{context}, bits, connectivity, labels);
}

void border_pieces_cuda(const Context& context, const BitGrid& bits, const BitGrid& kept) {
  copy_border_pieces(CudaLoops{context}, bits, kept);
}

}  // namespace tubula
