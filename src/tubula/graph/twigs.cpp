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

void drop_unmeasured_twigs(Network& network) {
  constexpr float kLongest = 6;  // In radii of the junction.
  const NodeEnds ends = network.ends_at_nodes();
  std::vector<bool> marked(network.paths.size());
  for (const Ends at_node : ends) {
    if (at_node.size() < 3) continue;
    const float radius = network.radius_at(at_node);
    int wide_others = 0;
    int longest = -1;
    for (const PathEnd& end : at_node) {
      const Path& path = network.paths[end.path];
      const auto is_own = [&](const Sample& sample) {
        return sample.trusted &&
               distance(sample.position, path.from(end.side).position) > radius + sample.section.radius;
      };
      if (ends[path.nodes[1 - end.side]].size() != 1 || path.length() > kLongest * radius ||
          5 * std::ranges::count_if(path.samples, is_own) >= path.size()) {
        wide_others += path.median_radius() > radius / 2 ? 1 : 0;
        continue;
      }
      marked[end.path] = true;
      if (longest < 0 || path.size() > network.paths[longest].size()) longest = end.path;
    }
    // It is the rest of the wide vessel.
    if (longest >= 0 && wide_others < 2) marked[longest] = false;
  }
  network.remove(marked);
}

}  // namespace tubula
