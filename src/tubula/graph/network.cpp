#include "tubula/graph/network.hpp"

#include <algorithm>
#include <utility>

#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/graph/path_loops.hpp"

namespace tubula {
namespace {

/// Paths that follow each other through the nodes where just two meet.
struct PathChain {
  std::array<int, 2> nodes;
  int first;  ///< Its stretch of a list of pieces, each of which names the end that it is entered by.
  int count;
};

PathChain follow_chain(const std::vector<Path>& paths, const NodeEnds& ends, PathEnd start, int number,
                       std::vector<int>& chain_of, std::vector<PathEnd>& pieces) {
  PathChain chain{{paths[start.path].nodes[start.side], 0}, static_cast<int>(pieces.size()), 0};
  for (PathEnd next = start; chain_of[next.path] < 0; ++chain.count) {
    chain_of[next.path] = number;
    pieces.push_back(next);
    chain.nodes[1] = paths[next.path].nodes[1 - next.side];
    const Ends onward = ends[chain.nodes[1]];
    if (onward.size() == 2) next = onward[onward[0].path == next.path ? 1 : 0];
  }
  return chain;
}

/// Takes the pieces' samples, as one line.
std::vector<Sample> take_samples(std::vector<Path>& paths, Ends pieces) {
  std::vector<Sample> line;
  for (const auto& [path, side] : pieces) {
    std::vector<Sample> samples = std::move(paths[path].samples);
    if (side == 1) {
      std::ranges::reverse(samples);
      for (Sample& sample : samples) std::swap(sample.section.ahead, sample.section.behind);
    }
    if (line.empty()) {
      line = std::move(samples);
    } else {
      line.insert(line.end(), samples.begin() + 1, samples.end());
    }
  }
  return line;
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

bool Network::remove(const Context& context, const std::vector<bool>& marked) {
  if (std::ranges::find(marked, true) == marked.end()) return false;
  rebuild(context, marked);
  return true;
}

std::vector<int> Network::rebuild(const Context& context, const std::vector<bool>& marked) {
  const NodeEnds ends(paths, node_count, marked);
  std::vector<PathChain> chains;
  chains.reserve(paths.size());
  std::vector<PathEnd> pieces;
  pieces.reserve(paths.size());
  std::vector<int> chain_of(paths.size(), -1);
  // What the first round leaves over are rings.
  for (const bool rings : {false, true}) {
    for (const Ends at_node : ends) {
      if ((at_node.size() == 2) != rings) continue;
      for (const PathEnd& end : at_node) {
        if (chain_of[end.path] < 0)
          chains.push_back(follow_chain(paths, ends, end, static_cast<int>(chains.size()), chain_of, pieces));
      }
    }
  }

  std::vector<char> lost_path(node_count);
  for (std::size_t id = 0; id < marked.size(); ++id) {
    if (marked[id]) lost_path[paths[id].nodes[0]] = lost_path[paths[id].nodes[1]] = 1;
  }
  std::vector<int> renumbered(node_count, -1);
  node_count = 0;
  std::vector<Path> joined(chains.size());
  std::vector<int> rearranged;
  for (int id = 0; id < std::ssize(chains); ++id) {
    const auto& [nodes, first, count] = chains[id];
    Path& piece = paths[pieces[first].path];
    const bool has_changed = count > 1 || lost_path[nodes[0]] + lost_path[nodes[1]] > 0;
    joined[id].stamp = has_changed ? ++last_stamp : piece.stamp;
    for (const int side : {0, 1}) {
      if (renumbered[nodes[side]] < 0) renumbered[nodes[side]] = node_count++;
      joined[id].nodes[side] = renumbered[nodes[side]];
    }
    if (count == 1 && pieces[first].side == 0) {
      joined[id].samples = std::move(piece.samples);
    } else {
      rearranged.push_back(id);
    }
  }
  for_each_of(context, rearranged, [&](int id) {
    joined[id].samples = take_samples(paths, Ends(pieces).subspan(chains[id].first, chains[id].count));
  });
  paths = std::move(joined);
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
