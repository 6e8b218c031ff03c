#include "tubula/graph/network.hpp"

#include <algorithm>
#include <utility>

#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/graph/path_loops.hpp"

namespace tubula {
namespace {

constexpr int kChanged = -1;

/// Follows paths from `start` through the nodes where just two meet, and returns them as one.
Path take_chain(std::vector<Path>& paths, const NodeEnds& ends, PathEnd start, std::vector<int>& chain_of,
                int number) {
  Path chain;
  chain.nodes[0] = paths[start.path].nodes[start.side];
  for (PathEnd next = start; chain_of[next.path] < 0;) {
    chain_of[next.path] = number;
    Path& piece = paths[next.path];
    if (next.side == 1) {
      std::ranges::reverse(piece.samples);
      for (Sample& sample : piece.samples) std::swap(sample.section.ahead, sample.section.behind);
    }
    if (chain.samples.empty()) {
      chain.samples = std::move(piece.samples);
      chain.stamp = piece.stamp;
    } else {
      chain.stamp = kChanged;
      chain.samples.insert(chain.samples.end(), piece.samples.begin() + 1, piece.samples.end());
    }
    chain.nodes[1] = piece.nodes[1 - next.side];
    const Ends onward = ends[chain.nodes[1]];
    if (onward.size() != 2) break;
    next = onward[onward[0].path == next.path ? 1 : 0];
  }
  return chain;
}

}  // namespace

bool Sample::locates_axis() const {
  return trusted ||
         (section.on_circle > 0.55F && section.is_elongated() && section.radius < 1.4F * lumen.radius &&
          distance(section.centre, position) < 0.6F * lumen.radius);
}

float Path::length() const {
  float sum = 0;
  for (int i = 1; i < size(); ++i) sum += distance(samples[i - 1].position, samples[i].position);
  return sum;
}

float Path::median_radius() const {
  std::vector<float> radii;
  radii.reserve(samples.size());
  for (const Sample& sample : samples) {
    if (sample.trusted) radii.push_back(sample.lumen.radius);
  }
  if (radii.empty()) {
    for (const Sample& sample : samples) radii.push_back(sample.lumen.radius);
  }
  return quantile(std::move(radii), 0.5);
}

Vec3f Path::tangent(int index) const {
  return normalized(samples[std::min(index + 1, size() - 1)].position -
                    samples[std::max(index - 1, 0)].position);
}

void Path::shorten(int side, int count) {
  const auto first = side == 0 ? samples.begin() : samples.end() - count;
  samples.erase(first, first + count);
}

NodeEnds::NodeEnds(const std::vector<Path>& paths, int node_count, const std::vector<bool>& left_out)
    : all_(2 * paths.size()), of_node_(node_count) {
  const auto for_each_end = [&](const auto& body) {
    for (int path = 0; path < std::ssize(paths); ++path) {
      if (!left_out.empty() && left_out[path]) continue;
      for (const int side : {0, 1}) body(paths[path].nodes[side], PathEnd{path, side});
    }
  };
  std::vector<int> places(node_count);
  for_each_end([&](int node, PathEnd /*end*/) { ++places[node]; });
  for (int node = 0, first = 0; node < node_count; ++node) {
    of_node_[node] = Ends(all_).subspan(first, places[node]);
    first += std::exchange(places[node], first);
  }
  for_each_end([&](int node, PathEnd end) { all_[places[node]++] = end; });
}

DisjointSets Network::pieces() const {
  DisjointSets sets(node_count);
  for (const Path& path : paths) sets.join(path.nodes[0], path.nodes[1]);
  return sets;
}

float Network::radius_at(Ends ends) const {
  float radius = 0;
  for (const PathEnd& end : ends) radius = std::max(radius, paths[end.path].from(end.side).lumen.radius);
  return radius;
}

bool Network::remove(const std::vector<bool>& marked) {
  if (std::ranges::find(marked, true) == marked.end()) return false;
  rebuild(marked);
  return true;
}

std::vector<int> Network::rebuild(const std::vector<bool>& marked) {
  const NodeEnds ends(paths, node_count, marked);
  std::vector<Path> chains;
  chains.reserve(paths.size());
  std::vector<int> chain_of(paths.size(), -1);
  // What the first round leaves over are rings.
  for (const bool rings : {false, true}) {
    for (const Ends at_node : ends) {
      if ((at_node.size() == 2) != rings) continue;
      for (const PathEnd& end : at_node) {
        if (chain_of[end.path] < 0)
          chains.push_back(take_chain(paths, ends, end, chain_of, static_cast<int>(chains.size())));
      }
    }
  }

  std::vector<bool> lost_path(node_count);
  for (std::size_t id = 0; id < marked.size(); ++id) {
    if (marked[id]) lost_path[paths[id].nodes[0]] = lost_path[paths[id].nodes[1]] = true;
  }
  std::vector<int> renumbered(node_count, -1);
  node_count = 0;
  for (Path& chain : chains) {
    if (chain.stamp == kChanged || lost_path[chain.nodes[0]] || lost_path[chain.nodes[1]])
      chain.stamp = ++last_stamp;
    for (int& node : chain.nodes) {
      if (renumbered[node] < 0) renumbered[node] = node_count++;
      node = renumbered[node];
    }
  }
  paths = std::move(chains);
  return chain_of;
}

int Network::node_at(int path, int sample) {
  Path& whole = paths[path];
  if (sample == 0 || sample == whole.size() - 1) return whole.nodes[sample == 0 ? 0 : 1];
  const int node = node_count++;
  Path rest{{node, whole.nodes[1]}, {whole.samples.begin() + sample, whole.samples.end()}};
  whole.samples.resize(sample + 1);
  whole.nodes[1] = node;
  paths.push_back(std::move(rest));
  return node;
}

Graph to_graph(const Context& context, const Network& network,
               const std::function<float(float)>& true_radius) {
  const Geometry& geometry = network.geometry;
  const auto in_world = [origin = geometry.origin, axes = geometry.direction](const Vec3f& position) {
    return origin + axes[0] * position.x + axes[1] * position.y + axes[2] * position.z;
  };
  Graph graph{.dimension = geometry.dimension(), .units = geometry.units};
  graph.nodes.reserve(network.node_count);
  for (Sac sac : network.sacs) {
    sac.base = in_world(sac.base.as<float>());
    sac.centre = in_world(sac.centre.as<float>());
    graph.sacs.push_back(sac);
  }
  graph.branches.resize(network.paths.size());
  for (const Ends ends : network.ends_at_nodes()) {
    const NodeKind kind = ends.size() == 1   ? NodeKind::end
                          : ends.size() == 2 ? NodeKind::loop
                                             : NodeKind::junction;
    graph.nodes.push_back({kind, in_world(network.paths[ends[0].path].from(ends[0].side).position)});
  }
  for_each_path(context, network, [&](Index id) {
    const Path& path = network.paths[id];
    Branch branch{.nodes = {path.nodes[0], path.nodes[1]}};
    branch.points.reserve(path.size());
    branch.radii.reserve(path.size());
    for (const Sample& sample : path.samples) {
      branch.points.push_back(in_world(sample.position));
      branch.radii.push_back(true_radius(sample.lumen.radius));
    }
    branch.points.front() = graph.nodes[path.nodes[0]].position;
    branch.points.back() = graph.nodes[path.nodes[1]].position;
    graph.branches[id] = std::move(branch);
  });
  return graph;
}

}  // namespace tubula
