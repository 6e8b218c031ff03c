#include "tubula/graph/prune/pruner.hpp"

#include <utility>

#include "tubula/graph/path_loops.hpp"

namespace tubula {

std::vector<char> Changes::changed_nodes(const Network& network) {
  const int since = std::exchange(seen_, network.last_stamp);
  std::vector<char> changed(network.node_count);
  for (const Path& path : network.paths) {
    if (path.stamp > since) changed[path.nodes[0]] = changed[path.nodes[1]] = 1;
  }
  return changed;
}

std::vector<int> Changes::nodes(const Network& network) {
  const std::vector<char> changed = changed_nodes(network);
  std::vector<int> found;
  for (int node = 0; node < network.node_count; ++node) {
    if (changed[node] != 0) found.push_back(node);
  }
  return found;
}

std::vector<int> Changes::paths(const Network& network) {
  const std::vector<char> changed = changed_nodes(network);
  std::vector<int> found;
  for (int id = 0; id < std::ssize(network.paths); ++id) {
    const auto [first, second] = network.paths[id].nodes;
    if (changed[first] + changed[second] > 0) found.push_back(id);
  }
  return found;
}

Pruner::Pruner(const Context& context, Network& network)
    : context_(context), network_(network), first_stamp_(network.last_stamp + 1) {
  for (Path& path : network.paths) path.stamp = ++network.last_stamp;
}

const NodeEnds& Pruner::ends_at_nodes() {
  const std::pair state(network_.last_stamp, network_.paths.size());
  if (std::exchange(ends_state_, state) != state || !ends_)
    ends_.emplace(network_.paths, network_.node_count);
  return *ends_;
}

bool Pruner::drop_at_junctions(Changes& changes,
                               const std::function<void(const NodeEnds&, Ends, std::vector<int>&)>& pick) {
  const std::vector<int> nodes = changes.nodes(network_);
  if (nodes.empty()) return false;
  const NodeEnds& ends = ends_at_nodes();
  // Only free-ended paths are picked, so no two junctions pick the same.
  std::vector<char> marked(network_.paths.size());
  for_each_of(context_, nodes, [&](int node) {
    std::vector<int> picked;
    if (ends[node].size() > 2) pick(ends, ends[node], picked);
    for (const int path : picked) marked[path] = 1;
  });
  return network_.remove(context_, {marked.begin(), marked.end()});
}

}  // namespace tubula
