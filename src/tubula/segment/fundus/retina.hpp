#pragma once

// Vessels in a fundus photograph. They are sought on a working grid, on which every field of view is equally
// wide.

#include <vector>

#include "tubula/filters/smooth/plane.hpp"
#include "tubula/segment/fundus/field_of_view.hpp"

namespace tubula {

/// The scales that suit a retina, in pixels of the working grid, and the range that may replace them.
inline constexpr std::array kRetinaSigmas{0.85, 1.7, 3.4};
inline constexpr double kLeastRetinaSigma = 0.5;
inline constexpr double kGreatestRetinaSigma = 16;

/// How many of the photograph's pixels one working pixel is wide.
float working_step(const FieldOfView& field);

struct VesselMap {
  PlaneMapping to_photograph;
  Image mask;       ///< uint8 on the working grid, on the context's device.
  Planes excess;    ///< How far the response lies above the threshold, which places edges between pixels.
  double area = 0;  ///< In which vessels were sought, in pixels of the photograph.
};

/// Both images are on the context's device. `within` is uint8 0 and 1 on the photograph's grid, or empty.
/// `sigmas` ascend.
VesselMap segment_retina(const Context& context, const Image& photograph, const FieldOfView& field,
                         const Image& within, const std::vector<double>& sigmas);

/// For each pixel of the map's mask, `unit` times its distance to an unset one. It is exact up to 12 pixels
/// and level from there, and takes a fraction of the time of a distance transform.
Image vessel_depths(const Context& context, const VesselMap& map, float unit);

/// The map's mask on the photograph's grid, on the context's device.
Image photograph_mask(const Context& context, const VesselMap& map, const Geometry& geometry,
                      const Image& within);

}  // namespace tubula
