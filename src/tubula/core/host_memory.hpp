#pragma once

#include <cstddef>
#include <memory>

namespace tubula {

/// Zeroed host memory, aligned for any SIMD vector. Large blocks cost nothing until they are touched.
std::shared_ptr<void> allocate_host_zeros(std::size_t bytes);

/// For a block of which little is ever written. The rest takes neither time nor memory.
std::shared_ptr<void> allocate_sparse_zeros(std::size_t bytes);

inline constexpr std::size_t kHugePage = std::size_t{2} << 20;

/// Aligned as well, and not zeroed. It is for less than a huge page.
std::shared_ptr<void> allocate_small_block(std::size_t bytes);

/// Zeroed pages straight from the system. Any whole pages among them may be unmapped apart.
void* map_pages(std::size_t bytes);
void unmap_pages(void* start, std::size_t bytes);

}  // namespace tubula
