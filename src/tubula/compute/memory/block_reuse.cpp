#include "tubula/compute/memory/block_reuse.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <mutex>

#include "tubula/core/host_memory.hpp"

namespace tubula {
namespace {

/// The released ranges of addresses, with neighbours joined.
class IdleRanges {
 public:
  void open() {
    const std::scoped_lock lock(mutex_);
    ++users_;
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    if (--users_ == 0) unmap_at_least(SIZE_MAX);
  }

  /// The front of the smallest range that is long enough, or null.
  char* take(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    auto best = ranges_.end();
    for (auto range = ranges_.begin(); range != ranges_.end(); ++range) {
      if (range->second >= bytes && (best == ranges_.end() || range->second < best->second)) best = range;
    }
    if (best == ranges_.end()) {
      unmap_at_least(bytes);
      return nullptr;
    }
    const auto [start, length] = *best;
    ranges_.erase(best);
    if (length > bytes) ranges_[start + bytes] = length - bytes;
    return start;
  }

  void put(char* start, std::size_t bytes) {
    std::unique_lock lock(mutex_);
    if (users_ == 0) {
      lock.unlock();
      return unmap_pages(start, bytes);
    }
    if (const auto after = ranges_.extract(start + bytes)) bytes += after.mapped();
    auto before = ranges_.lower_bound(start);
    if (before != ranges_.begin() && (--before, before->first + before->second == start)) {
      before->second += bytes;
    } else {
      ranges_[start] = bytes;
    }
  }

 private:
  /// The shortest first, since they can serve the fewest blocks.
  void unmap_at_least(std::size_t bytes) {
    for (std::size_t unmapped = 0; unmapped < bytes && !ranges_.empty();) {
      const auto range = ranges_.extract(
          std::ranges::min_element(ranges_, {}, [](const auto& each) { return each.second; }));
      unmap_pages(range.key(), range.mapped());
      unmapped += range.mapped();
    }
  }

  std::mutex mutex_;
  int users_ = 0;
  std::map<char*, std::size_t> ranges_;
};

// Never destroyed, since images in static variables may be released after it would be.
IdleRanges& idle_ranges() {
  static auto* const ranges = new IdleRanges;
  return *ranges;
}

std::size_t in_whole_pages(std::size_t bytes) {
  return (bytes + kHugePage - 1) / kHugePage * kHugePage;
}

}  // namespace

BlockReuse::BlockReuse() {
  idle_ranges().open();
}

BlockReuse::~BlockReuse() {
  idle_ranges().close();
}

HostBlock allocate_reusable(std::size_t bytes) {
  if (bytes < kHugePage) return {allocate_small_block(bytes), false};
  const std::size_t length = in_whole_pages(bytes);
  char* const used = idle_ranges().take(length);
  void* const start = used != nullptr ? used : map_pages(length);
  return {{start, [length](void* block) { idle_ranges().put(static_cast<char*>(block), length); }},
          used == nullptr};
}

void* allocate_list(std::size_t bytes) {
  if (bytes < kHugePage) return ::operator new(bytes);
  char* const used = idle_ranges().take(in_whole_pages(bytes));
  return used != nullptr ? used : map_pages(in_whole_pages(bytes));
}

void release_list(void* list, std::size_t bytes) {
  if (bytes < kHugePage) return ::operator delete(list);
  idle_ranges().put(static_cast<char*>(list), in_whole_pages(bytes));
}

}  // namespace tubula
