// Stenoses and aneurysms: found in a network by their shape, and in a graph by its diameters.
#pragma once

#include <array>
#include <vector>
#include "tubula/core/graph.hpp"
#include "tubula/graph/measures.hpp"
#include "tubula/graph/network.hpp"

namespace tubula {

// A lesion does not stop at a junction, so it is sought along vessels: branches that continue one another.

struct Vessel {
  struct Station {
    Index branch;
    int point;
    double along;  ///< From the vessel's start.
    double diameter;
    double confidence;
  };
  std::vector<Station> stations;
  /// At each end, the diameter that the other branches there have together by Murray's law. 0 at a free end.
  std::array<double, 2> beyond{};

  int size() const { return static_cast<int>(stations.size()); }
  double diameter(int i) const { return stations[i].diameter; }
  double between(int i, int k) const;
  /// Over `length` from a station, in the direction `step`, or as far as the vessel goes.
  double mean(int from, int step, double length, double Station::*of = &Station::diameter) const;
};

/// At each node, the two widest branches are one vessel if they are about as wide.
std::vector<Vessel> vessels_of(const Context& context, const Graph& graph);

/// Fills in the sacs of a network that has been fitted to `image`, and draws each parent straight past its
/// sac. `blur` is the image's. What is brighter than `ceiling` is no lumen.
void find_sacs(const Context& context, const SectionImage& image, float blur, float ceiling,
               Network& network);

struct CalibreChange {
  Finding finding;
  double support = 1;  ///< The part of its confidence that does not depend on its size.
};

/// Every narrowing of a vessel that the grid cannot have caused, however slight, and its fusiform aneurysms.
std::vector<CalibreChange> find_calibre_changes(const Graph& graph, Vessel vessel, double voxel_size);

/// The stenoses that are so tight that their vessel comes in two pieces, of which one heads for the other.
std::vector<Finding> find_gaps(const Context& context, const Graph& graph, const std::vector<Vessel>& vessels,
                               double voxel_size);

/// Fills in the findings, and each branch's narrowing.
void find_lesions(const Context& context, const Graph& graph, double voxel_size, Measures& measures);

}  // namespace tubula
