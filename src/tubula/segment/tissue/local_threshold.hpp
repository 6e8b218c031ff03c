#pragma once

// Vessels in an optical stack, where a dye or flow lights up nothing else. They are streaked by blood cells,
// fade with depth and are smeared along it, so they are taken by brightness and not by shape. The threshold
// lies between a local background and a local maximum (Bernsen, Dynamic thresholding of grey-level images,
// ICPR 1986).

#include <optional>

#include "tubula/compute/context.hpp"

namespace tubula {

/// The axis along which a volume is much less sharp than along another, by its voxels or by its noise.
std::optional<int> optical_axis(const Context& context, const Image& floats);

struct Foreground {
  Image mask;          ///< uint8, on the context's device.
  float contrast;      ///< Of its typical vessel.
  float low_contrast;  ///< The least by which it stands out from an even, dark background.
};

/// `floats` is on the context's device, and slightly smoothed. `depth` is the optical axis.
Foreground threshold_locally(const Context& context, const Image& floats, int depth,
                             std::optional<double> low_contrast);

}  // namespace tubula
