#pragma once

// A view is a host picture of a whole image, with a geometry that lays it over the graph. Its third axis is
// the line of sight.

#include <cmath>
#include <span>
#include <vector>

#include "tubula/compute/context.hpp"
#include "tubula/core/graph.hpp"
#include "tubula/render/overview/projection.hpp"

namespace tubula {

inline constexpr Index kGreatestViewSide = 1400;

/// A box around a graph's walls.
struct VesselBounds {
  Vec3 least{INFINITY, INFINITY, INFINITY};
  Vec3 most{-INFINITY, -INFINITY, -INFINITY};

  /// In the coordinates that `place(position)` gives, in which a unit of length measures `scale`.
  template <class Place>
  static VesselBounds of(const Graph& graph, const Place& place, double scale) {
    VesselBounds bounds;
    for (const Branch& branch : graph.branches) {
      for (std::size_t i = 0; i < branch.points.size(); ++i)
        bounds.add(place(branch.points[i]), scale * std::abs(branch.radii.at(i)));
    }
    for (const Sac& sac : graph.sacs)
      bounds.add(place(sac.centre), scale * std::fmax(sac.diameter, sac.height) / 2);
    return bounds;
  }

  /// A ball that is not finite is left out.
  void add(const Vec3& centre, double radius);
  bool empty() const { return most.x < least.x; }
};

/// The pixels that the longest side of a picture needs for this many branches.
double panel_side(const Graph& graph);

/// Those of the axial, coronal and sagittal views, or of the one view of a 2D image, in true proportions.
/// They are radiological if the index axes are nearest to left, posterior and superior.
std::vector<Geometry> view_geometries(const Geometry& image, double longest_side);

/// The darkest values of a CT on the host in a thin slab, which bends to follow a bronchial tree. An airway
/// that goes on where the tree ends shows in them.
Projections darkest_around(const Context& context, const Image& hounsfield, const Graph& graph);

/// Grey views, with a window that suits the graph's vessels.
std::vector<Image> projection_views(const Context& context, const Projections& projections,
                                    const Graph& graph);

/// Black views along the patient's axes, for a graph without an image.
std::vector<Image> blank_views(const Graph& graph);

/// A host RGB picture of the graph over its views, side by side and cropped to the vessels, with a scale bar,
/// the patient's sides if they are known, and a key to any labels. Without views, the graph is drawn on
/// black.
Image draw_overview(const Context& context, std::span<const Image> views, const Graph& graph);

/// Where the pixels of the overview's panels lie. They have one scale.
std::vector<Geometry> overview_panels(std::span<const Image> views, const Graph& graph);

/// The RGB view of a 2D host image, in its own colours and true proportions.
Image photograph_view(const Context& context, const Image& photograph);

}  // namespace tubula
