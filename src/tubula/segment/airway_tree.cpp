#include "tubula/segment/airway_tree.hpp"

#include <algorithm>

#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/segment/airway_limbs.hpp"

namespace tubula::airway {
namespace {

float length_in_lung(const Limb& limb, Index first = 0) {
  float length = 0;
  for (Index i = first; i < std::ssize(limb.rings); ++i)
    length += limb.rings[i].in_lung() ? limb.steps[i] : 0;
  return length;
}

float median_radius(const Limb& limb, int begin, int end) {
  std::vector<float> radii;
  for (int i = begin; i < end; ++i) radii.push_back(limb.rings[i].radius);
  return quantile(radii, 0.5);
}

/// Ends the limb at the larynx: where it has nearly closed, or at the waist after which it clearly widens.
void cut_at_larynx(Limb& limb) {
  constexpr int kRings = 5;
  int waist = 0;
  float narrowest = INFINITY;
  for (int i = 0; i + kRings <= std::ssize(limb.rings); ++i) {
    const float radius = median_radius(limb, i, i + kRings);
    narrowest = std::min(narrowest, radius);
    if (radius < 1.03F * narrowest) waist = i;
    if (radius > 0.6F * median_radius(limb, 0, kRings) && radius < 1.3F * narrowest) continue;
    limb.truncate(waist + 1);
    return;
  }
}

}  // namespace

float Tree::lung_beyond(const Scan& scan, const Vec3f& place) const {
  const int holder = reached.owner(scan.voxel_at(place));
  if (holder < 0) return 0;
  const Index ring = limbs[holder].nearest(place);
  float length = length_in_lung(limbs[holder], ring);
  std::vector<bool> beyond(limbs.size());
  for (int i = holder + 1; i < std::ssize(limbs); ++i) {
    const Limb& limb = limbs[i];
    if (limb.parent < 0) continue;
    beyond[i] =
        limb.parent == holder ? limbs[holder].nearest(limb.rings[0].centre) > ring : beyond[limb.parent];
    if (beyond[i]) length += length_in_lung(limb);
  }
  return length;
}

std::vector<Limb> Tree::without_throat(const Scan& scan) const {
  std::vector<Limb> kept = limbs;
  const int count = static_cast<int>(limbs.size());
  const float radius = median_radius(limbs[0], 0, std::min(static_cast<int>(limbs[0].rings.size()), 15));
  std::vector<int> roots(count);
  std::vector<float> lung(count);
  for (int i = 0; i < count; ++i) {
    const bool at_seed =
        limbs[i].parent < 0 ||
        (limbs[i].parent == 0 && distance(scan.place_of(limbs[i].path[0]), scan.place_of(seed)) < 2 * radius);
    roots[i] = at_seed ? i : roots[limbs[i].parent];
    lung[roots[i]] += length_in_lung(limbs[i]);
  }
  for (int i = 0; i < count; ++i) {
    const int start = std::min(static_cast<int>(limbs[i].rings.size()), 15);
    if (roots[i] != i || lung[i] >= 0.15F * lung_length ||
        median_radius(limbs[i], 0, start) < std::max(0.6F * radius, 3.0F))
      continue;
    cut_at_larynx(kept[i]);
    for (int other = i + 1; other < count; ++other) {
      if (roots[other] == i) kept[other] = {};
    }
    break;
  }
  return kept;
}

Tree grow_tree(const Context& context, const Scan& scan, const Index3& seed) {
  Tree tree{.seed = seed, .reached = LumenMask(scan)};
  tree.limbs = grow_limbs(context, scan, seed, tree.reached);
  for (const Limb& limb : tree.limbs) tree.lung_length += length_in_lung(limb);
  return tree;
}

}  // namespace tubula::airway
