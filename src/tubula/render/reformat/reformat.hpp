#pragma once

// Straightened curved planar reformation (Kanitsar et al., IEEE Visualization 2002).

#include <optional>
#include <vector>

#include "tubula/graph/edit/route.hpp"
#include "tubula/render/draw/canvas.hpp"

namespace tubula {

struct ReformatOptions {
  std::optional<double> width;  ///< Of the cross-sections. By default, three times the largest diameter.
  double angle = 0;             ///< Degrees by which every frame is turned about the route.
  std::optional<Window> window;
  Index sections = 8;
};

struct CrossSection {
  double along = 0;
  RouteFrame frame;
  /// Of the lumen around the centre alone. Nothing in 2D, or if it is not closed.
  std::optional<double> area;
};

struct Reformation {
  Image image;  ///< On the host.
  double width = 0;
  std::vector<CrossSection> sections;
};

// Both take a host image. Of a mask, a cross-section keeps only the piece around its centre.

/// The float image with the route as its z axis, in cubic voxels of the finest spacing: x is `across`, y is
/// `down`, and z the distance along. A 2D image has the route as its y axis.
Reformation straighten(const Context& context, const Image& image, const Branch& route,
                       const ReformatOptions& options = {});

/// An RGB picture of two curved planes at right angles, drawn straight above a ruler, and of cross-sections.
Reformation draw_reformation(const Context& context, const Image& image, const Branch& route,
                             const ReformatOptions& options = {});

}  // namespace tubula
