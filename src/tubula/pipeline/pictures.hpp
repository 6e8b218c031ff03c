#pragma once

// `render` and `reformat` as a user asks for them: vessels are found first where a picture needs them.

#include <optional>
#include <string_view>
#include <vector>

#include "tubula/render/reformat/reformat.hpp"
#include "tubula/render/render.hpp"

namespace tubula {

std::string_view name(RenderMode mode);

/// Takes the names of the planes too.
Side side_named(std::string_view word);

/// The image where its graph lies, which for a 2D image is the plane z = 0.
Image placed_as_its_graph(const Image& image);

/// These throw an input error unless the mask or graph, which `source` names, can be that of the image.
void check_belongs(const Image& mask, const Geometry& geometry, std::string_view source);
void check_belongs(const Graph& graph, const Geometry& geometry, std::string_view source);

/// Throws a usage error for an option that does nothing in the chosen mode. The mask need not be read yet.
void refuse_idle_options(const RenderOptions& options, bool has_mask, bool has_field_of_view);

/// Whether `render_scan` would analyse an image that comes without a graph.
bool needs_vessels(const RenderOptions& options, const Geometry& geometry);

/// Takes host images. `has_graph` says whether `options.graph` was given.
Rendering render_scan(const Context& context, std::vector<Image> images, RenderOptions options,
                      bool has_graph);

/// A branch, or the shortest path between two points. With neither, the main vessel.
struct RouteChoice {
  std::optional<Index> branch;
  std::optional<Vec3> from;
  std::optional<Vec3> to;
};

struct ReformattedScan {
  Reformation reformation;
  double length = 0;
};

/// Draws a picture, or else straightens the image, which is on the host and placed as its graph. Without a
/// graph it is analysed.
ReformattedScan reformat_scan(const Context& context, const Image& image, const std::optional<Graph>& graph,
                              const RouteChoice& choice, const ReformatOptions& options, bool draws);

}  // namespace tubula
