#pragma once

#include <cstddef>
#include <memory>

namespace tubula {

/// While one of these lives, the large host blocks that are released wait for the next allocation. The system
/// takes longer to hand out fresh pages than most passes take over them. A block that none of those waiting
/// can serve sends as much back first, so the peak of memory does not rise.
class BlockReuse {
 public:
  BlockReuse();
  BlockReuse(const BlockReuse&) = delete;
  BlockReuse& operator=(const BlockReuse&) = delete;
  ~BlockReuse();
};

struct HostBlock {
  std::shared_ptr<void> memory;
  bool is_zeroed = false;
};

HostBlock allocate_reusable(std::size_t bytes);

// The same for an allocator.
void* allocate_list(std::size_t bytes);
void release_list(void* list, std::size_t bytes);

}  // namespace tubula
