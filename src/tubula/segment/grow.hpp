#pragma once

// Seeded region growing (Adams and Bischof, IEEE TPAMI 16(6), 1994). The classic rule and the persistent
// kernel are those of Satpute et al. (CMPB 192, 2020); the adaptive rule detects leaks as explosions of the
// volume (Mori et al., ICPR 1996).

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "tubula/compute/context.hpp"

namespace tubula {

/// What lets a voxel join a region that it touches by a face.
enum class GrowRule {
  adaptive,  ///< It is more like the seed than like the seed's surroundings. A leak is noticed and undone.
  classic,   ///< Its gradient is below `k` times the steepest in the image.
  band,      ///< Its value lies in `band`.
};

struct GrowOptions {
  std::vector<Vec3> seeds;  ///< In the patient frame. Each stands for the voxel that it lies in.
  GrowRule rule = GrowRule::adaptive;
  /// A larger `k` grows further. Under the adaptive rule, a voxel may differ from the vessel at the seed by
  /// this share of its contrast: below 1, and 0.5 if unset. Under the classic rule it is 0.05 if unset.
  std::optional<double> k;
  std::optional<std::array<double, 2>> band;  ///< The lowest and the highest value, both included.
};

struct Growth {
  Image mask;  ///< uint8 0 and 1, on the context's device.
  Index voxels = 0;
  std::optional<double> k;  ///< As given, or the rule's default.
  bool leaked = false;      ///< Whether the adaptive rule had to back off from `k`.
  /// Leaks, and seeds that fail the rule, each with its position and value.
  std::vector<std::string> warnings;
};

/// Throws a usage error unless `k` and `band` suit the rule.
void check(const GrowOptions& options);

/// Grows a region from seeds in a 2D or 3D image of any pixel type. It is an input error if a seed lies
/// outside the image, or if none can start a region. The classic and the band rule give the same mask on
/// every back end.
Growth grow(const Context& context, const Image& image, const GrowOptions& options);

}  // namespace tubula
