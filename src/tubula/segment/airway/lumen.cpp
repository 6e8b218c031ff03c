#include "tubula/segment/airway/lumen.hpp"

#include <algorithm>
#include <functional>

#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula::airway {

constexpr struct LumenParameters {
  float max_bulge = 1.1F;   ///< Times the median reach of the sections nearby.
  float margin_mm = 0.25F;  ///< Takes in the voxels whose centres lie on the wall.
} kLumen;

Index Segment::nearest(const Vec3f& place) const {
  return std::ranges::min_element(
             sections, {}, [&](const CrossSection& section) { return distance(section.centre, place); }) -
         sections.begin();
}

void LumenMask::add(const Segment& segment) {
  ++segments_;
  const int count = static_cast<int>(segment.sections.size());
  Vec3f last{INFINITY, 0, 0};
  for (int i = 0; i < count; ++i) {
    claim(segment.path[i]);
    CrossSection section = segment.sections[i];
    if (distance(section.centre, last) < section.radius / 4) continue;
    last = section.centre;
    // One section that is open to the lung must not make a bulge.
    std::vector<float> reaches;
    for (int k = std::max(i - 3, 0); k < std::min(i + 4, count); ++k)
      reaches.push_back(segment.sections[k].reach);
    section.reach = std::min(section.reach, kLumen.max_bulge * quantile(reaches, 0.5)) + kLumen.margin_mm;
    flood(segment.path[i], section);
  }
}

void LumenMask::claim(const Index3& voxel) {
  if (owners_.get(voxel) > 0) return;
  owners_.set(voxel, segments_);
  voxels_.push_back(voxel);
  for (const Index3& step : kSteps) {
    if (scan_->contains(voxel + step) && owners_.get(voxel + step) == 0) owners_.set(voxel + step, kRim);
  }
}

void LumenMask::flood(const Index3& start, const CrossSection& section) {
  ++floods_;
  for (std::vector<Index3> open{start}; !open.empty();) {
    const Index3 from = open.back();
    open.pop_back();
    for (const Index3& step : kFaceSteps) {
      const Index3 voxel = from + step;
      if (!scan_->contains(voxel) || stamps_.get(voxel) == floods_) continue;
      stamps_.set(voxel, floods_);
      if ((*scan_)[voxel] > section.level || (*scan_)[voxel] < kPadding ||
          distance(scan_->place_of(voxel), section.centre) > section.reach ||
          stop_plane_.covers(scan_->place_of(voxel)))
        continue;
      claim(voxel);
      open.push_back(voxel);
    }
  }
}

}  // namespace tubula::airway
