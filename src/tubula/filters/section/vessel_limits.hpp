#pragma once

#include <cmath>

#include "tubula/filters/section/section.hpp"

namespace tubula {

/// The grey values that make a cross-section a vessel's.
struct VesselLimits {
  static constexpr float kSoftTissue = 40;  ///< In Hounsfield units.
  /// In times the contrast of the plainest vessels: what blur and uneven filling leave room for.
  static constexpr float kBrightest = 1.6F;

  float vessel_contrast = 0;      ///< Of the plainest vessels, or 0 if there are none.
  float low_contrast = 0;         ///< Fainter sections are no evidence of a vessel.
  float high_contrast = 0;        ///< A connected piece of the network needs a stretch this clear.
  float ceiling = INFINITY;       ///< Anything brighter is bone or metal.
  float floor = -INFINITY;        ///< Anything darker is tissue, if it is wide enough for blur not to dim it.
  float lowest_wall = -INFINITY;  ///< No vessel is outlined at a lower value.
  float blur = 0;                 ///< As in `SectionImage`.
  float ct_blur = 0;              ///< The blur of a CT, which dims thin bone as it does thin vessels. Else 0.
  float noise = 0;                ///< As in `SectionImage`.
  float blood = 0;                ///< In a CT, the value of enhanced blood. Else 0.

  /// How much of its contrast a tube with this outline keeps under blur.
  static float shown_share(float radius, float blur);

  /// And so blurred that a rib would not show its marrow. Only its flatness then tells it from a vessel.
  static bool has_size_of_rib(const Section& section, float blur);

  float undimmed_radius() const { return Section::kUndimmedRadius * blur; }

  /// Contrast agent in the vein of injection, which is as bright as bone.
  bool is_undiluted(const Section& section) const;
  bool is_too_bright(const Section& section) const;
  /// That, or shaped by something brighter.
  bool is_bone(const Section& section) const;
  /// Neither bone nor beside it, so it can confirm what it is joined to.
  bool is_clean(const Section& section) const;
  bool admit(const Section& section) const;
  /// `level`, or the lowest at which such a vessel may be outlined.
  float wall_level(float level, float peak, float radius, bool is_measured) const;
  bool is_clear(const Section& section) const { return section.contrast() >= high_contrast; }
};

}  // namespace tubula
