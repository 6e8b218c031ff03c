#pragma once

#include <cstddef>
#include <memory>

namespace tubula {

/// Zeroed host memory, aligned for any SIMD vector. Large blocks cost nothing until they are touched.
std::shared_ptr<void> allocate_host_zeros(std::size_t bytes);

}  // namespace tubula
