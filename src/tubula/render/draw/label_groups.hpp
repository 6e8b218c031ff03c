#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tubula/core/graph.hpp"

namespace tubula {

inline constexpr std::size_t kLabelColourCount = 20;

/// The branches that share a label and a name, and have at least one of them.
struct LabelGroup {
  std::optional<Index> label;
  std::string name;
  std::array<std::uint8_t, 3> colour{};
};

struct LabelGroups {
  std::vector<LabelGroup> groups;  ///< By label, and then by name.
  std::vector<int> of_branch;      ///< -1 for a branch in none.
};

/// The colours that the overview and the report share. A label up to `kLabelColourCount` has the same one in
/// every result, unless two groups ask for it. None repeats until all are used.
LabelGroups group_by_label(const Graph& graph);

}  // namespace tubula
