#include "tubula/filters/section/vessel_limits.hpp"

#include <algorithm>

namespace tubula {
namespace {

constexpr struct CtAnatomyParameters {
  float aorta_radius_mm = 13;  ///< What is wider, and dull, is an organ.
  float max_rib_radius_mm = 8;
  float max_solid_bone_radius_mm = 3.7F;  ///< Wider ones have marrow.
  float max_cortex_radius_mm = 2.7F;
  float max_wire_radius_mm = 1.8F;
  float lung_hu = -400;  ///< Darker surroundings hold no bone.
  float max_cartilage_hu = 150;
  float min_undiluted_hu = 700;  ///< Contrast agent in the vein of injection.
  float solid_bone_hu = 1250;    ///< Round bones without marrow are duller.
  float max_bone_hu = 1700;
  float blood_share = 0.85F;  ///< Of enhanced blood's value. Cartilage is duller.
} kCt;

}  // namespace

float VesselLimits::shown_share(float radius, float blur) {
  const float widths = radius / blur;
  return std::max(1 - std::exp(-widths * widths / 2.5F), 0.55F);
}

bool VesselLimits::has_size_of_rib(const Section& section, float blur) {
  return section.radius > kCt.max_solid_bone_radius_mm &&
         section.radius < std::min(kCt.max_rib_radius_mm, 5 * blur);
}

bool VesselLimits::is_undiluted(const Section& section) const {
  if (blood == 0 || section.peak < std::max(ceiling, kCt.min_undiluted_hu) || section.is_hollow(noise))
    return false;
  return (section.radius > kCt.max_cortex_radius_mm && section.is_round()) ||
         (section.peak > kCt.max_bone_hu && section.radius > kCt.max_wire_radius_mm);
}

bool VesselLimits::is_too_bright(const Section& section) const {
  if (ct_blur == 0 || section.radius == 0) return section.peak > ceiling;
  if (is_undiluted(section)) return false;
  return section.peak > kSoftTissue + (ceiling - kSoftTissue) * shown_share(section.radius, ct_blur);
}

bool VesselLimits::is_bone(const Section& section) const {
  if (is_too_bright(section)) return true;
  if (blood == 0 || section.radius == 0 || is_undiluted(section)) return false;
  if (has_size_of_rib(section, blur) && !section.is_round() && section.peak > floor &&
      section.background > kCt.lung_hu)
    return true;
  return (section.is_hollow(noise) && section.brightest > (blood + ceiling) / 2) ||
         (section.brightest > ceiling && !section.is_round());
}

bool VesselLimits::is_clean(const Section& section) const {
  if (blood == 0) return true;
  if (is_undiluted(section))
    return section.is_round() && section.background < floor &&
           ((section.radius > kCt.max_solid_bone_radius_mm && !has_size_of_rib(section, blur)) ||
            section.peak > kCt.solid_bone_hu);
  // Cartilage is duller than blood, and flat or as wide as a rib.
  if (section.radius > kCt.max_solid_bone_radius_mm && section.radius < kCt.max_rib_radius_mm &&
      section.peak < std::min(kCt.blood_share * blood, kCt.max_cartilage_hu))
    return false;
  return section.brightest < ceiling &&
         (section.is_round() || (section.peak > kCt.blood_share * blood && !has_size_of_rib(section, blur)));
}

float VesselLimits::wall_level(float level, float peak, float radius, bool is_measured) const {
  if (blood == 0 || radius < undimmed_radius() || peak < 1.5F * floor) return std::max(level, lowest_wall);
  // Beside gas, half the contrast lies below the tissue on the vessel's other side.
  return std::max(level, is_measured ? floor : (std::min(peak, blood) + kSoftTissue) / 2);
}

bool VesselLimits::admit(const Section& section) const {
  // What is far brighter than the vessels, and not round, is a plate.
  if (blood == 0 && vessel_contrast > 0 && !section.is_round() &&
      section.contrast() > kBrightest * vessel_contrast)
    return false;
  // What is so wide, and duller than blood, is an organ. A dull aorta is grown from where it is narrower.
  if (blood > 0 && section.radius > kCt.aorta_radius_mm && section.peak < 0.75F * blood) return false;
  return section.contrast() >= low_contrast && !is_bone(section) &&
         (section.peak >= floor || section.radius < undimmed_radius());
}

}  // namespace tubula
