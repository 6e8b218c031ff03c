#include "tubula/segment/airway/lumen.hpp"

#include <algorithm>
#include <functional>

#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula::airway {

Index Limb::nearest(const Vec3f& place) const {
  return std::ranges::min_element(rings, {}, [&](const Ring& ring) { return distance(ring.centre, place); }) -
         rings.begin();
}

void LumenMask::add(const Limb& limb) {
  ++limbs_;
  const int count = static_cast<int>(limb.rings.size());
  Vec3f last{INFINITY, 0, 0};
  for (int i = 0; i < count; ++i) {
    claim(limb.path[i]);
    Ring ring = limb.rings[i];
    if (distance(ring.centre, last) < ring.radius / 4) continue;
    last = ring.centre;
    // One ring that is open to the lung must not make a bulge.
    std::vector<float> reaches;
    for (int k = std::max(i - 3, 0); k < std::min(i + 4, count); ++k) reaches.push_back(limb.rings[k].reach);
    ring.reach = std::min(ring.reach, 1.1F * quantile(reaches, 0.5)) + 0.25F;
    flood(limb.path[i], ring);
  }
}

bool LumenMask::touches(const Index3& voxel) const {
  if (scan_->is_inner(voxel)) return std::ranges::any_of(owners_.around(voxel), std::identity());
  return owner(voxel) >= 0 ||
         std::ranges::any_of(kSteps, [&](const Index3& step) { return owner(voxel + step) >= 0; });
}

void LumenMask::claim(const Index3& voxel) {
  if (owners_.get(voxel) != 0) return;
  owners_.set(voxel, limbs_);
  voxels_.push_back(voxel);
}

void LumenMask::flood(const Index3& start, const Ring& ring) {
  ++floods_;
  for (std::vector<Index3> open{start}; !open.empty();) {
    const Index3 from = open.back();
    open.pop_back();
    for (const Index3& step : kFaceSteps) {
      const Index3 voxel = from + step;
      if (!scan_->contains(voxel) || stamps_.get(voxel) == floods_) continue;
      stamps_.set(voxel, floods_);
      if ((*scan_)[voxel] > ring.level || (*scan_)[voxel] < kPadding ||
          distance(scan_->place_of(voxel), ring.centre) > ring.reach || lid_.covers(scan_->place_of(voxel)))
        continue;
      claim(voxel);
      open.push_back(voxel);
    }
  }
}

}  // namespace tubula::airway
