#pragma once

#include <cstdint>
#include <vector>

#include "tubula/compute/context.hpp"

namespace tubula {

/// A mask and the room for its skeleton, both on the context's device. On the CPU that room holds zeros.
struct ZhangSuenJob {
  const std::uint8_t* mask;
  std::uint8_t* skeleton;
  Index width;
  Index height;
};

void zhang_suen_cpu(const Context& context, const std::vector<ZhangSuenJob>& jobs);
void zhang_suen_cuda(const Context& context, const std::vector<ZhangSuenJob>& jobs);

}  // namespace tubula
