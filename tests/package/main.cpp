#include <iostream>
#include <tubula/phantom/tree.hpp>
#include <tubula/score/score.hpp>

int main() {
  const tubula::Context context;
  const tubula::Phantom phantom = tubula::tree_phantom(context, {.size = {96, 96, 64}});
  const double dice = tubula::score_masks(context, phantom.mask, phantom.mask).dice;
  std::cout << phantom.graph.branches.size() << " branches on " << context.description() << '\n';
  return dice == 1 && !phantom.graph.branches.empty() ? 0 : 1;
}
