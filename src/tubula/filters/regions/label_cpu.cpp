#include "tubula/filters/loops_cpu.hpp"
#include "tubula/filters/regions/label_backend.hpp"

namespace tubula {

Index label_cpu(const Context& context, const BitGrid& bits, Connectivity connectivity,
                std::uint32_t* labels) {
  return label_bits(CpuLoops{context}, bits, connectivity, labels);
}

void border_pieces_cpu(const Context& context, const BitGrid& bits, const BitGrid& kept) {
  copy_border_pieces(CpuLoops{context}, bits, kept);
}

}  // namespace tubula
