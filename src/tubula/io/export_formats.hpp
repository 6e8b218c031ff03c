#pragma once

// Files for other programs. Each replaces an existing file, and only by a complete one.

#include <filesystem>

#include "tubula/graph/measures.hpp"

namespace tubula {

/// 3D Slicer markups: a curve for each branch, with a radius at each point.
void write_markups(const Graph& graph, const std::filesystem::path& path);

/// An undirected multigraph, whose edges carry the branches' measures, points and radii.
void write_graphml(const Graph& graph, const std::filesystem::path& path);

/// Where an SWC file, which holds only trees, leaves out a connection of the graph.
struct SwcCuts {
  Index loops = 0;
  Index crossings = 0;  ///< Where two vessels pass over each other in a 2D image.
};

/// The trees that `measures` describe. The header lists the cuts.
SwcCuts write_swc(const Graph& graph, const Measures& measures, const std::filesystem::path& path);

/// A 3D Slicer segmentation (.seg.nrrd) with a segment for each value but 0, and returns how many. It is an
/// input error if the host image holds anything but labels.
Index write_segmentation(const Image& host_labels, const std::filesystem::path& path);

}  // namespace tubula
