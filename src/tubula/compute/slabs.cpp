#include "tubula/compute/slabs.hpp"

#include <algorithm>
#include <cstring>
#include <memory>

#include "tubula/compute/overflow.hpp"
#include "tubula/compute/parallel.hpp"

namespace tubula {
namespace {

constexpr Index kLargeVolume = Index{1} << 25;
constexpr Index kSlabVoxels = Index{6} << 20;
constexpr Index kFewestSlices = 16;  // Or the halos would be most of the work.

Index slice_bytes(const Image& image) {
  return static_cast<Index>(image.byte_count()) / image.geometry().size.z;
}

}  // namespace

std::vector<Slab> slabs_of(const Context& context, const Geometry& geometry) {
  const Index slices = geometry.size.z;
  const bool is_cut =
      context.device() == Device::cpu && !is_overflow(context) && geometry.voxel_count() > kLargeVolume;
  const Index count = is_cut ? std::min(geometry.voxel_count() / kSlabVoxels, slices / kFewestSlices) : 1;
  std::vector<Slab> slabs{{0, slices}};
  for (Index number = 1; number < count; ++number) {
    slabs.back().end = slices * number / count / 2 * 2;
    slabs.push_back({slabs.back().end, slices});
  }
  return slabs;
}

SlabImage SlabImage::within(const Slab& slab) const {
  Geometry geometry = image.geometry();
  const Index skipped = std::max<Index>(slab.begin - first, 0);
  geometry.origin = geometry.index_to_world({0, 0, static_cast<double>(skipped)});
  geometry.size.z = std::min(slab.end - first, geometry.size.z) - skipped;
  const auto owner = std::make_shared<Image>(image);
  const std::shared_ptr<void> voxels(owner,
                                     static_cast<char*>(owner->bytes()) + skipped * slice_bytes(image));
  return {{geometry, image.type(), image.channels(), image.device(), voxels}, first + skipped};
}

void SlabImage::copy_into(const Context& context, Image& volume) const {
  const Index bytes = slice_bytes(image);
  parallel_for(context, image.geometry().size.z, 1, [&](Index z, Index) {
    std::memcpy(static_cast<char*>(volume.bytes()) + (first + z) * bytes,
                static_cast<const char*>(image.bytes()) + z * bytes, bytes);
  });
}

}  // namespace tubula
