#include <cub/device/device_scan.cuh>

#include "tubula/filters/loops.hpp"

namespace tubula {

Index exclusive_sums_cuda(const Context& context, const Buffer<Index>& values) {
  std::size_t bytes = 0;
  const auto scan = [&](void* scratch) {
    check_cuda(cub::DeviceScan::ExclusiveSum(scratch, bytes, values.data(), values.data(), values.size(),
                                             stream_of(context)),
               "prefix sums");
  };
  scan(nullptr);
  scan(allocate(context, bytes).get());
  Index last = 0;
  copy_to_host(context, &last, values.data() + values.size() - 1, sizeof(last));
  return last;
}

}  // namespace tubula
