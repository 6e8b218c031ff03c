// Stenoses and aneurysms: found in a network by their shape, and in a graph by its diameters.
#pragma once

#include <vector>
#include "tubula/graph/lesions/vessels.hpp"
#include "tubula/graph/measures.hpp"
#include "tubula/graph/network.hpp"

namespace tubula {

/// Fills in the sacs of a network that has been fitted to `image`, and draws each parent straight past its
/// sac. `blur` is the image's. What is brighter than `ceiling` is no lumen.
void find_sacs(const Context& context, const SectionImage& image, float blur, float ceiling,
               Network& network);

struct CalibreChange {
  Finding finding;
  double support = 1;  ///< The part of its confidence that does not depend on its size.
};

/// Every narrowing of a vessel that the grid cannot have caused, however slight, and its fusiform aneurysms.
/// `grain` is the size of a voxel.
std::vector<CalibreChange> find_calibre_changes(const Graph& graph, Vessel vessel, double grain);

/// The stenoses that are so tight that their vessel comes in two pieces, of which one heads for the other.
std::vector<Finding> find_gaps(const Context& context, const Graph& graph, const std::vector<Vessel>& vessels,
                               double grain);

/// Fills in the findings, and each branch's narrowing. `grain` is the size of a voxel.
void find_lesions(const Context& context, const Graph& graph, double grain, Measures& measures);

}  // namespace tubula
