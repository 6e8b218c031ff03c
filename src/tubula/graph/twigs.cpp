#include "tubula/graph/twigs.hpp"

#include <algorithm>

#include "tubula/core/vector_math.hpp"

namespace tubula {

bool drop_twigs(Network& network, float length) {
  const auto ends = network.ends_at_nodes();
  const auto span = [&](int path) {
    return distance(network.paths[path].from(0).position, network.paths[path].from(1).position);
  };
  std::vector<bool> marked(network.paths.size());
  for (const Ends at_node : ends) {
    if (at_node.size() < 3) continue;
    const float least = network.radius_at(at_node) + length;
    int others = 0;
    int longest = -1;
    for (const auto& [path, side] : at_node) {
      if (ends[network.paths[path].nodes[1 - side]].size() != 1 || span(path) >= least) {
        ++others;
        continue;
      }
      marked[path] = true;
      if (longest < 0 || span(path) > span(longest)) longest = path;
    }
    if (others < 2) marked[longest] = false;
  }
  return network.remove(marked);
}

}  // namespace tubula
