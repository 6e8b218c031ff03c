#pragma once

#include "tubula/anatomy/airway/bronchial_tree.hpp"

namespace tubula {

/// The end of the trachea, and the main bronchi that leave it.
struct Carina {
  std::optional<Index> trachea;
  std::optional<Index> right;
  std::optional<Index> left;
};

/// With one lung the carina is only a bend, and a branch is cut to give it a node.
std::optional<Carina> place_carina(BronchialTree& tree);

/// Moves the root to the carina if the scan shows hardly any trachea.
void root_without_trachea(const Context& context, Graph& graph);

}  // namespace tubula
