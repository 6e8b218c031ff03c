#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tubula/core/graph.hpp"

namespace tubula {

/// The labels at some offsets into a label map. Nothing stands for the background.
using LabelLookup = std::function<std::vector<std::optional<Index>>(const std::vector<Index>& offsets)>;

/// Gives each branch the label that its line runs through in a label map on `grid`, and cuts it at a `border`
/// node where that changes. A change inside a junction counts as at the junction, and noise as one change.
/// No line moves, so the total length stays.
void label_branches(Graph& graph, const Geometry& grid, const LabelLookup& look_up);

/// Names the branches by their labels. Adds a warning if there are names, and none of them applies.
void name_branches(Graph& graph, const std::map<Index, std::string>& names,
                   std::vector<std::string>& warnings);

}  // namespace tubula
