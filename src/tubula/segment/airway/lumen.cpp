#include "tubula/segment/airway/lumen.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "tubula/compute/parallel.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula::airway {

constexpr struct LumenParameters {
  float max_bulge = 1.1F;    ///< Times the median reach of the sections nearby.
  float margin_mm = 0.25F;   ///< Takes in the voxels whose centres lie on the wall.
  float parallel_mm3 = 150;  ///< Of the cubed reaches. Less is not worth waking the threads.
} kLumen;

Index Segment::nearest(const Vec3f& place) const {
  return std::ranges::min_element(
             sections, {}, [&](const CrossSection& section) { return distance(section.centre, place); }) -
         sections.begin();
}

void LumenMask::add(const Segment& segment) {
  const int count = static_cast<int>(segment.sections.size());
  std::vector<int> flooded;
  float volume = 0;
  for (int i = 0; i < count; ++i) {
    const CrossSection& section = segment.sections[i];
    if (!flooded.empty() &&
        distance(section.centre, segment.sections[flooded.back()].centre) < section.radius / 4)
      continue;
    flooded.push_back(i);
    volume += section.reach * section.reach * section.reach;
  }
  std::vector<std::vector<Index3>> found(count);
  parallel_for(*context_, std::ssize(flooded), volume > kLumen.parallel_mm3 ? 1 : count,
               [&](Index begin, Index end) {
                 for (const int i : std::span(flooded).subspan(begin, end - begin)) {
                   // One section that is open to the lung must not make a bulge.
                   std::vector<float> reaches;
                   for (int k = std::max(i - 3, 0); k < std::min(i + 4, count); ++k)
                     reaches.push_back(segment.sections[k].reach);
                   CrossSection section = segment.sections[i];
                   section.reach =
                       std::min(section.reach, kLumen.max_bulge * quantile(reaches, 0.5)) + kLumen.margin_mm;
                   found[i] = flood(segment.path[i], section);
                 }
               });
  ++segments_;
  for (int i = 0; i < count; ++i) {
    claim(segment.path[i]);
    for (const Index3& voxel : found[i]) claim(voxel);
  }
}

void LumenMask::claim(const Index3& voxel) {
  if (owners_.get(voxel) > 0) return;
  owners_.set(voxel, segments_);
  voxels_.push_back(voxel);
  if (scan_->is_inner(voxel)) return owners_.fill_around(voxel, kRim);
  for (const Index3& step : kSteps) {
    if (scan_->contains(voxel + step) && owners_.get(voxel + step) == 0) owners_.set(voxel + step, kRim);
  }
}

std::vector<Index3> LumenMask::flood(const Index3& start, const CrossSection& section) const {
  const Vec3f reach{section.reach, section.reach, section.reach};
  const VoxelBox box{scan_->nearest_voxel(section.centre - reach),
                     scan_->nearest_voxel(section.centre + reach) + Index3{1, 1, 1}};
  std::vector<char> storage(Grid<char>{nullptr, box.size()}.count());
  const Grid<char> seen{storage.data(), box.size()};
  std::vector<Index3> added;
  for (std::vector<Index3> open{start}; !open.empty();) {
    const Index3 from = open.back();
    open.pop_back();
    for (const Index3& step : kFaceSteps) {
      const Index3 voxel = from + step;
      const Index3 at = voxel - box.begin;
      if (!box.contains(voxel) || std::exchange(seen(at.x, at.y, at.z), 1) != 0) continue;
      if ((*scan_)[voxel] > section.level || (*scan_)[voxel] < kPadding ||
          distance(scan_->place_of(voxel), section.centre) > section.reach ||
          stop_plane_.covers(scan_->place_of(voxel)))
        continue;
      if (owners_.get(voxel) <= 0) added.push_back(voxel);
      open.push_back(voxel);
    }
  }
  return added;
}

}  // namespace tubula::airway
