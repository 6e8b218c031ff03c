#include "tubula/compute/memory.hpp"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>

namespace tubula {
namespace {

/// The number that follows the word `key` in a file, or without a key the one that opens it.
std::optional<std::size_t> number_in(const char* path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string word; word != key && file >> word;) {
  }
  std::size_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

}  // namespace

std::size_t free_host_memory() {
  const std::optional<std::size_t> kibibytes = number_in("/proc/meminfo", "MemAvailable:");
  const std::size_t on_machine = kibibytes ? *kibibytes << 10 : SIZE_MAX;
  const std::optional<std::size_t> limit = number_in("/sys/fs/cgroup/memory.max");
  if (!limit) return on_machine;
  // A container's cached files count towards its limit too, but they give way.
  const std::size_t used = number_in("/sys/fs/cgroup/memory.stat", "anon").value_or(0);
  return std::min(on_machine, *limit - std::min(used, *limit));
}

bool host_has_room(std::size_t bytes) {
  // Asking takes longer than a small stage does.
  constexpr std::size_t kAlwaysFree = std::size_t{64} << 20;
  return bytes <= kAlwaysFree || bytes <= free_host_memory();
}

}  // namespace tubula
