#include "tubula/segment/airway_tree.hpp"

#include <algorithm>

#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/segment/airway_limbs.hpp"

namespace tubula::airway {
namespace {

float length_in_lung(const Limb& limb) {
  float length = 0;
  for (int i = 0; i < std::ssize(limb.rings); ++i) length += limb.rings[i].in_lung() ? limb.steps[i] : 0;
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
    if (radius < narrowest) {
      narrowest = radius;
      waist = i;
    }
    if (radius > 0.6F * median_radius(limb, 0, kRings) && radius < 1.3F * narrowest) continue;
    limb.truncate(waist + 1);
    return;
  }
}

/// The way to the head is the wide limb that starts at the seed and leads to no lung. It keeps no branches.
void drop_throat(const Vec3f& seed, std::vector<Limb>& limbs) {
  const int count = static_cast<int>(limbs.size());
  const float radius = median_radius(limbs[0], 0, std::min(static_cast<int>(limbs[0].rings.size()), 15));
  std::vector<int> roots(count);
  std::vector<float> lung(count);
  float all_lung = 0;
  for (int i = 0; i < count; ++i) {
    const bool at_seed = limbs[i].parent < 0 || distance(limbs[i].rings[0].centre, seed) < 2.5F * radius;
    roots[i] = at_seed ? i : roots[limbs[i].parent];
    lung[roots[i]] += length_in_lung(limbs[i]);
    all_lung += length_in_lung(limbs[i]);
  }
  for (int i = 0; i < count; ++i) {
    const int start = std::min(static_cast<int>(limbs[i].rings.size()), 15);
    if (roots[i] != i || lung[i] >= 0.15F * all_lung ||
        median_radius(limbs[i], 0, start) < std::max(0.6F * radius, 3.0F))
      continue;
    cut_at_larynx(limbs[i]);
    for (int other = i + 1; other < count; ++other) {
      if (roots[other] == i) limbs[other] = {};
    }
    return;
  }
}

}  // namespace

Tree grow_tree(const Context& context, const Scan& scan, const Index3& seed) {
  Tree tree{.seed = seed, .reached = LumenMask(scan)};
  tree.limbs = grow_limbs(context, scan, seed, tree.reached);
  if (!tree.limbs.empty()) drop_throat(scan.place_of(seed), tree.limbs);
  for (const Limb& limb : tree.limbs) tree.lung_length += length_in_lung(limb);
  return tree;
}

}  // namespace tubula::airway
