#pragma once

// The vessel graph while it is being built. Positions are lengths along the image's index axes.

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "tubula/core/disjoint_sets.hpp"
#include "tubula/core/graph.hpp"
#include "tubula/filters/section/section.hpp"

namespace tubula {

/// What is known of a vessel's inside at one point. The operators let it be interpolated.
struct Lumen {
  float radius = 0;  ///< At half maximum, blur included.
  float longest_ray = 0;
  float peak = 0;
  float background = 0;
  float narrower = 0;  ///< By what share of the diameter the least width falls short of it.
  float wider = 0;     ///< And the greatest exceeds it.

  friend Lumen operator+(const Lumen& a, const Lumen& b) {
    return {a.radius + b.radius,         a.longest_ray + b.longest_ray, a.peak + b.peak,
            a.background + b.background, a.narrower + b.narrower,       a.wider + b.wider};
  }
  friend Lumen operator*(const Lumen& a, float factor) {
    return {a.radius * factor,     a.longest_ray * factor, a.peak * factor,
            a.background * factor, a.narrower * factor,    a.wider * factor};
  }
};

struct Sample {
  Vec3f position;
  Lumen lumen;
  Section section;       ///< The latest measurement here.
  bool trusted = false;  ///< Whether that shows this vessel alone.
  /// Where the segmenter has confirmed a lumen, how far its nearest wall is. Else 0.
  float depth = 0;
  static constexpr int kNoSideBranch = -1;
  int side_branch =
      kNoSideBranch;  ///< At the first sample of a side branch that is off its trunk, that branch's number.

  bool is_known_lumen() const { return depth > 0; }

  /// Whether the section tells where the axis is, though a neighbour may spoil a part of its outline.
  bool locates_axis() const;
};

/// A branch. Its first and last samples lie at its nodes.
struct Path {
  std::array<int, 2> nodes{};
  std::vector<Sample> samples;
  int stamp = 0;  ///< Rises when `Network::rebuild` changes it, or what meets it.

  float length() const;
  float median_radius() const;
  Vec3f tangent(int index) const;
  int size() const { return static_cast<int>(samples.size()); }
  bool is_ring() const { return nodes[0] == nodes[1]; }

  /// The sample that is `steps` away from the node at `side`.
  Sample& from(int side, int steps = 0) { return samples[side == 0 ? steps : size() - 1 - steps]; }
  const Sample& from(int side, int steps = 0) const {
    return samples[side == 0 ? steps : size() - 1 - steps];
  }

  /// Removes `count` samples at `side`.
  void shorten(int side, int count);
};

struct PathEnd {
  int path;
  int side;
};

/// The path ends that meet at one node.
using Ends = std::span<const PathEnd>;

/// The `Ends` of each node, in the order of their paths.
class NodeEnds {
 public:
  /// The paths that are marked in `left_out`, unless that is empty, do not count.
  NodeEnds(const std::vector<Path>& paths, int node_count, const std::vector<bool>& left_out = {});
  NodeEnds(const NodeEnds&) = delete;
  NodeEnds& operator=(const NodeEnds&) = delete;

  Ends operator[](Index node) const { return of_node_[node]; }
  std::size_t size() const { return of_node_.size(); }
  auto begin() const { return of_node_.begin(); }
  auto end() const { return of_node_.end(); }

 private:
  std::vector<PathEnd> all_;
  std::vector<Ends> of_node_;
};

struct Network {
  Geometry geometry;
  float blur = 0;  ///< How far an edge spreads in the image that is measured.
  int node_count = 0;
  std::vector<Path> paths;
  std::vector<Sac> sacs;
  bool is_of_mask = false;  ///< Whether that image is a mask.
  int last_stamp = 0;

  float voxel() const { return static_cast<float>(geometry.finest_spacing()); }
  NodeEnds ends_at_nodes() const { return {paths, node_count}; }
  /// The nodes, in sets that paths connect.
  DisjointSets pieces() const;
  /// The largest radius among the path ends at a node.
  float radius_at(Ends ends) const;

  /// Leaves out the marked paths, joins those that then meet in pairs, and renumbers the nodes.
  /// Returns, for each path that stays, the one that it has become a part of.
  std::vector<int> rebuild(const Context& context, const std::vector<bool>& marked = {});
  /// The node at a path's sample. Unless that is one of its ends, the part beyond it becomes a new path.
  int node_at(int path, int sample);
  /// Rebuilds if any path is marked, and returns whether one was.
  bool remove(const Context& context, const std::vector<bool>& marked);
};

/// The network in the patient frame. `true_radius` maps a half-maximum radius to the reported one.
Graph to_graph(const Context& context, const Network& network,
               const std::function<float(float)>& true_radius);

}  // namespace tubula
