#pragma once

// The wall is placed at half its height along each ray (Amirav et al., J Appl Physiol 75(5), 1993).

#include "tubula/segment/airway/grid.hpp"

namespace tubula::airway {

inline constexpr float kWideRadius = 3.5F;  ///< In mm. From the lobar bronchi up.

/// A cut across what may be an airway. Unlike a vessel, that is known by its wall: the lung beyond is nearly
/// as dark as the lumen.
struct CrossSection {
  Vec3f centre;
  float lumen = 0;          ///< The grey value there.
  float wall = 0;           ///< How far the weakest quarter of the wall rises above that.
  float level = 0;          ///< The grey value at which the lumen ends.
  float radius = 0;         ///< The median distance to half of the wall's height.
  float reach = 0;          ///< How far the lumen may extend.
  float irregularity = 0;   ///< The mean change of the wall's distance from ray to ray, over that distance.
  float surroundings = 0;   ///< The median grey value a few millimetres outside.
  float heterogeneity = 0;  ///< How much the lung varies there, vessels aside.

  /// A wide tube in the air is a hose, or a rail of the table.
  bool in_lung() const { return surroundings < -500 && radius < kWideRadius; }
  /// In dense or heterogeneous lung, any pocket of air has a wall of about this height.
  float spurious_wall() const;
};

/// Cuts at `place`, across the unit vector `axis`. Only a `wide` cut looks farther than a few millimetres.
CrossSection measure_section(const Scan& scan, const Vec3f& place, const Vec3f& axis, bool wide);

}  // namespace tubula::airway
