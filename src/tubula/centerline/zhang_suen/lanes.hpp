// Zhang and Suen's rule as logic on words, a pixel to a bit. `Bits` is an integer or a SIMD vector of them.
#if defined(TUBULA_CENTERLINE_ZHANG_SUEN_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef TUBULA_CENTERLINE_ZHANG_SUEN_LANES
#undef TUBULA_CENTERLINE_ZHANG_SUEN_LANES
#else
#define TUBULA_CENTERLINE_ZHANG_SUEN_LANES
#endif

#include "tubula/compute/simd/lanes.hpp"

TUBULA_LANES_BEGIN

/// A word of pixels, and for each of them its neighbour at x - 1 and at x + 1.
template <class Bits>
struct BitRow {
  Bits west;
  Bits middle;
  Bits east;
};

/// `a & ~b`, which Highway's vectors have no operator for.
template <class Bits>
TUBULA_LANE_FUNCTION Bits without(Bits a, Bits b) {
  return a ^ (a & b);
}

/// Whether three neighbours in a row change from 0 to 1. They cannot do so twice.
template <class Bits>
TUBULA_LANE_FUNCTION Bits rises(Bits first, Bits second, Bits third) {
  return without(second, first) | without(third, second);
}

/// The pixels of `row` that the first or the second pass deletes.
template <class Bits>
TUBULA_LANE_FUNCTION Bits zhang_suen_deletions(const BitRow<Bits>& above, const BitRow<Bits>& row,
                                               const BitRow<Bits>& below, bool second_pass) {
  const auto& [nw, n, ne] = above;
  const auto& [w, centre, e] = row;
  const auto& [sw, s, se] = below;
  const Bits a = rises(n, ne, e);
  const Bits b = rises(e, se, s);
  const Bits c = rises(s, sw, w);
  const Bits d = rises(w, nw, n);
  const Bits one_change = without(a ^ b ^ c ^ d, (a & b) | (c & d));
  // With one change the set neighbours form one arc, so there are 2 to 6 of them if two adjacent ones are set
  // and two adjacent ones are unset.
  const Bits two_set = (n & (nw | ne)) | (e & (ne | se)) | (s & (se | sw)) | (w & (sw | nw));
  const Bits no_two_unset = (n | (nw & ne)) & (e | (ne & se)) & (s | (se & sw)) & (w | (sw & nw));
  const Bits sheltered = second_pass ? n & w & (e | s) : e & s & (n | w);
  return without(centre & one_change & two_set, no_two_unset | sheltered);
}

TUBULA_LANES_END

#endif
