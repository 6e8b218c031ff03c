#include "tubula/pipeline/region.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>

#include "tubula/compute/grid.hpp"
#include "tubula/compute/overflow.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/core/error.hpp"
#include "tubula/filters/convert.hpp"
#include "tubula/filters/orient.hpp"

namespace tubula {

Region::Region(const Context& context, const Image& within, const Geometry& stored, const Geometry& placed)
    : host_(is_overflow(context) ? context : overflow_context(context)),
      canonical_(canonical_geometry(placed)) {
  if (within.empty()) return;
  const Image binary = to_mask(host_, to_host(computing_context(context), within));
  mask_ = stored_like(host_, binary, stored).with_geometry(placed);
  const std::uint8_t* voxels = mask_.data<std::uint8_t>();
  size_ = static_cast<double>(std::count(voxels, voxels + placed.voxel_count(), 1));
  if (size_ == 0)
    throw Error(ErrorKind::input, "the --within mask is zero everywhere; give one that marks an organ");
  for (int axis = 0; axis < placed.dimension(); ++axis) size_ *= placed.spacing[axis];
}

bool Region::contains(const Vec3f& place) const {
  const Geometry& geometry = mask_.geometry();
  const Vec3 index =
      geometry.world_to_index(canonical_.index_to_world(place.as<double>() / canonical_.spacing));
  Index3 voxel;
  for (int axis = 0; axis < 3; ++axis)
    voxel[axis] = std::clamp<Index>(std::llround(index[axis]), 0, geometry.size[axis] - 1);
  return read_grid<std::uint8_t>(mask_)(voxel.x, voxel.y, voxel.z) != 0;
}

void Region::keep_inside(TubePieces& pieces) const {
  if (mask_.empty()) return;
  std::erase_if(pieces, [&](const TubePiece& piece) { return !contains(piece.section.centre); });
}

void Region::keep_inside(Network& network) const {
  if (mask_.empty()) return;
  const auto is_inside = [&](const Sample& sample) { return contains(sample.position); };
  std::vector<Path> parts;
  for (const Path& path : network.paths) {
    const auto first = path.samples.begin();
    const auto last = path.samples.end();
    for (auto begin = std::find_if(first, last, is_inside); begin != last;) {
      const auto end = std::find_if_not(begin, last, is_inside);
      if (end - begin >= 2) {
        parts.push_back({{begin == first ? path.nodes[0] : network.node_count++,
                          end == last ? path.nodes[1] : network.node_count++},
                         {begin, end}});
      }
      begin = std::find_if(end, last, is_inside);
    }
  }
  network.paths = std::move(parts);
  network.rebuild(std::vector<bool>(network.paths.size()));
}

void Region::keep_inside(Image& mask) const {
  if (mask_.empty()) return;
  auto* voxels = mask.data<std::uint8_t>();
  const auto* inside = mask_.data<std::uint8_t>();
  parallel_for(host_, mask.geometry().voxel_count(), Index{1} << 20, [&](Index begin, Index end) {
    std::transform(voxels + begin, voxels + end, inside + begin, voxels + begin, std::bit_and());
  });
}

}  // namespace tubula
