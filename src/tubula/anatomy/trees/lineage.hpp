#pragma once

#include <vector>

#include "tubula/graph/measures.hpp"

namespace tubula {

/// Who descends from whom, by `BranchMeasures::parent`.
struct Lineage {
  explicit Lineage(const Measures& measures) : daughters(measures.branches.size()) {
    for (Index id = 0; id < std::ssize(daughters); ++id) {
      const std::optional<Index>& parent = measures.branches[id].parent;
      (parent ? daughters[*parent] : firsts).push_back(id);
    }
  }

  /// A branch and all below it, each after its parent.
  std::vector<Index> from(Index first) const {
    std::vector<Index> all{first};
    for (std::size_t next = 0; next < all.size(); ++next)
      all.insert(all.end(), daughters[all[next]].begin(), daughters[all[next]].end());
    return all;
  }

  std::vector<Index> firsts;  ///< Those without a parent.
  std::vector<std::vector<Index>> daughters;
};

}  // namespace tubula
