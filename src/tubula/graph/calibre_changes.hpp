#pragma once

#include <vector>

#include "tubula/graph/measures.hpp"
#include "tubula/graph/vessels.hpp"

namespace tubula {

struct CalibreChange {
  Finding finding;
  double support = 1;  ///< The part of its confidence that does not depend on its size.
};

/// Every narrowing of a vessel that the grid cannot have caused, however slight, and its fusiform aneurysms.
/// `grain` is the size of a voxel.
std::vector<CalibreChange> find_calibre_changes(const Graph& graph, Vessel vessel, double grain);

}  // namespace tubula
