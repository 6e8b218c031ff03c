#pragma once

#include "tubula/compute/context.hpp"

namespace tubula::bench {

/// Each is queued on the context's stream.
void copy_cuda(const Context& context, void* target, const void* source, std::size_t bytes);
/// Returns the number of operations, with a fused multiply-add as two.
double multiply_add_cuda(const Context& context, float* sink);

std::shared_ptr<void> pinned_block(std::size_t bytes);

}  // namespace tubula::bench
