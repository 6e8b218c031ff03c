#include <algorithm>

#include "tubula/core/pixel_dispatch.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/filters/binary/voxel_list_backend.hpp"
#include "tubula/filters/loops.hpp"

namespace tubula {

namespace {

/// Any other value than 0 and 1 counts for more than the whole image could.
template <class T>
struct OnesInStride {
  const T* values;
  Index count;
  Index stride;

  __device__ Index operator()(Index first) const {
    Index ones = 0;
    for (Index i = first; i < count; i += stride) {
      if (values[i] != 0 && values[i] != 1) return count + 1;
      ones += values[i] == 1 ? 1 : 0;
    }
    return ones;
  }
};

}  // namespace

std::optional<Index> count_ones_cuda(const Context& context, const Image& image) {
  const Index count = image.geometry().voxel_count();
  const Index stride = std::min(count, Index{1} << 18);
  const Index ones = visit_pixel_type(image.type(), [&](auto pixel) {
    using T = decltype(pixel);
    return CudaLoops{context}
        .prefix_sums("count ones", stride, OnesInStride<T>{image.data<T>(), count, stride})
        .total;
  });
  return ones <= count ? std::optional(ones) : std::nullopt;
}

}  // namespace tubula
