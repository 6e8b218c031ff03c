#pragma once

#include <cstdint>
#include <vector>

#include "tubula/compute/grid.hpp"
#include "tubula/filters/smooth/pyramid.hpp"

namespace tubula {

/// Of a coarse CT on the host, as uint8: 1 in the large bodies of gas inside the patient, and 2 around them.
Image classify_cells(const Context& context, const Image& coarse);

/// Tells a CT's lungs from its other gas, to a few millimetres. Whatever else looks like a tube amid gas is
/// a lead, the table, a fold of bowel or the wall of a sinus.
class LungMap {
 public:
  /// `scan` is in Hounsfield units, with z along the body.
  LungMap(const Context& context, Pyramid& scan);

  enum class Surroundings { tissue, lung, skin, outside };

  /// Of a tube with this radius. It is in the lung if it touches that, and outside if air is on both its
  /// sides. `place` is measured along the scan's axes.
  Surroundings around(const Vec3f& place, float radius) const;

 private:
  Image cells_;
};

}  // namespace tubula
