#pragma once

// What the liver preset does around the search for its veins.

#include "tubula/anatomy/liver/liver.hpp"
#include "tubula/pipeline/prepare/scan.hpp"
#include "tubula/segment/tissue/organ.hpp"

namespace tubula {

/// Its images share a box of the canonical grid, which holds the trunks too.
struct Liver {
  Image floats;  ///< On the scan's device.
  Image mask;    ///< On the host.
  double volume = 0;
  LiverTrunks trunks;
};

/// The scan's region, or else the liver that is found. It is an input error if there is neither.
Liver locate_liver(Scan& scan);

/// Adds the trunks to what stands out from the `tissue`, and returns where vessels may lie, as floats.
Image add_trunks(const Context& context, const Organ& organ, float tissue, const Liver& liver, Image& excess);

/// Gives the analysis the organ, and its two trees their names. `greys` tell their brightness.
void name_liver(Scan& scan, const Liver& liver, const Image& greys, Analysis& analysis);

}  // namespace tubula
