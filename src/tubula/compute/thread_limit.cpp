#include "tubula/compute/parallel.hpp"

#include <tbb/global_control.h>

#include <algorithm>
#include <optional>

namespace tubula {

void limit_process_threads(int threads) {
  // Never destroyed: lifting the limit at exit would start threads.
  static auto* const limit = new std::optional<tbb::global_control>;
  limit->emplace(tbb::global_control::max_allowed_parallelism, std::clamp(threads, 1, available_cores()));
}

}  // namespace tubula
