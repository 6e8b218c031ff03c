#pragma once

// An organ's scan with the grey value of its own tissue taken away.

#include "tubula/compute/memory.hpp"

namespace tubula {

/// The median of some values, and the standard deviation that their distances from it suggest.
struct Spread {
  float centre = 0;
  float width = 0;
};

class Organ {
 public:
  /// `mask` is 0 and 1, and not empty.
  Organ(const Context& context, const Image& mask);

  /// Floats: 1 inside and 0 outside.
  const Image& inside() const { return inside_; }
  /// Of a float image inside the organ.
  Spread spread_of(const Image& floats) const;
  float quantile_of(const Image& floats, double fraction) const;

  struct Flat {
    Image excess;  ///< Over the tissue nearby. It is 0 outside the organ, and nowhere far below 0.
    float tissue;  ///< The organ's median.
  };

  /// Takes the tissue to vary slowly. Vessels and lesions do not affect its level.
  Flat flatten(const Image& floats) const;

 private:
  const Context& context_;
  Image inside_;
  Buffer<Index> samples_;
};

}  // namespace tubula
