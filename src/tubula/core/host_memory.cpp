#include "tubula/core/host_memory.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

#include "tubula/core/message.hpp"

namespace tubula {
namespace {

constexpr std::size_t kAlignment = 64;

[[noreturn]] void fail(std::size_t bytes) {
  throw resource_error("cannot allocate {} MiB of host memory; free some, or crop the image with <roi>",
                       bytes >> 20);
}

}  // namespace

std::shared_ptr<void> allocate_small_block(std::size_t bytes) {
  void* block = std::aligned_alloc(kAlignment, (bytes / kAlignment + 1) * kAlignment);
  if (block == nullptr) fail(bytes);
  return {block, [](void* memory) { std::free(memory); }};
}

std::shared_ptr<void> allocate_host_zeros(std::size_t bytes) {
  if (bytes < kHugePage) {
    std::shared_ptr<void> block = allocate_small_block(bytes);
    std::memset(block.get(), 0, bytes);
    return block;
  }
  return {map_pages(bytes), [bytes](void* memory) { unmap_pages(memory, bytes); }};
}

std::shared_ptr<void> allocate_sparse_zeros(std::size_t bytes) {
  std::shared_ptr<void> block = allocate_host_zeros(bytes);
#ifdef MADV_NOHUGEPAGE
  if (bytes >= kHugePage) madvise(block.get(), bytes, MADV_NOHUGEPAGE);
#endif
  return block;
}

void* map_pages(std::size_t bytes) {
  void* block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) fail(bytes);
#ifdef MADV_HUGEPAGE
  // Faulting a volume in by 4 KiB pages takes longer than most passes over it.
  madvise(block, bytes, MADV_HUGEPAGE);
#endif
  return block;
}

void unmap_pages(void* start, std::size_t bytes) {
  munmap(start, bytes);
}

}  // namespace tubula
