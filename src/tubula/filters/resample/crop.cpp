#include "tubula/filters/resample/crop.hpp"

#include <algorithm>

#include "tubula/core/message.hpp"
#include "tubula/filters/resample/box.hpp"

namespace tubula {

Image crop(const Image& host_image, const Index3& begin, const Index3& end) {
  if (host_image.empty() || host_image.device() != Device::cpu) {
    throw Error(ErrorKind::usage, "only an image in host memory can be cropped; call to_host first");
  }
  const Geometry& whole = host_image.geometry();
  for (int axis = 0; axis < 3; ++axis) {
    if (begin[axis] < 0 || begin[axis] >= end[axis] || end[axis] > whole.size[axis]) {
      throw Error(ErrorKind::usage,
                  worded("<roi> runs from {} to {} along {}; give a start below the end, both within 0 to {}",
                         begin[axis], end[axis], "xyz"[axis], whole.size[axis]));
    }
  }
  const Geometry part = geometry_of({begin, end}, whole);
  Image result(part, host_image.type(), host_image.channels());

  const Index voxel_bytes = static_cast<Index>(size_in_bytes(host_image.type())) * host_image.channels();
  const char* source = static_cast<const char*>(host_image.bytes());
  char* target = static_cast<char*>(result.bytes());
  for (Index z = begin.z; z < end.z; ++z) {
    for (Index y = begin.y; y < end.y; ++y) {
      const Index first = (z * whole.size.y + y) * whole.size.x + begin.x;
      target = std::copy_n(source + first * voxel_bytes, part.size.x * voxel_bytes, target);
    }
  }
  return result;
}

}  // namespace tubula
