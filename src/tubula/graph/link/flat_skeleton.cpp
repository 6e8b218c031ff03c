#include "tubula/graph/link/link.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "tubula/core/disjoint_sets.hpp"

namespace tubula {
namespace {

/// A pixel that has other than two neighbours.
struct Joint {
  int pixel;
  bool forks;
  int node = 0;
};

/// Walks on a canvas of bytes. A pixel holds its radius until it has been walked, or else kJoint.
class FlatLinker {
 public:
  explicit FlatLinker(const Geometry& geometry)
      : width_(static_cast<int>(geometry.size.x)),
        steps_{-width_ - 1, -width_, -width_ + 1, -1, 1, width_ - 1, width_, width_ + 1},
        canvas_(geometry.voxel_count()),
        network_{.geometry = geometry} {}

  Network link(const std::vector<Index>& pixels, const std::vector<float>& radii) && {
    for (std::size_t i = 0; i < pixels.size(); ++i)
      canvas_[pixels[i]] = static_cast<std::uint8_t>(radii[i] * kPerPixel);
    for (const Index pixel : pixels) {
      int neighbours = 0;
      for (const int step : steps_) neighbours += canvas_[pixel + step] != 0 ? 1 : 0;
      if (neighbours != 2) joints_.push_back({static_cast<int>(pixel), neighbours > 2});
    }
    make_nodes();
    for (const Joint& joint : joints_) walk_from(joint);
    // What is left are rings.
    for (const Index pixel : pixels) {
      if (canvas_[pixel] == 0 || canvas_[pixel] == kJoint) continue;
      const Joint anchor{static_cast<int>(pixel), false, network_.node_count++};
      nodes_.push_back(sample_at(anchor.pixel));
      canvas_[pixel] = kJoint;
      walk_from(anchor);
    }
    network_.rebuild(std::vector<bool>(network_.paths.size()));
    return std::move(network_);
  }

 private:
  static constexpr float kPerPixel = 16;
  static constexpr std::uint8_t kJoint = 255;

  Sample sample_at(int pixel) const {
    const float radius = static_cast<float>(canvas_[pixel]) / kPerPixel;
    return {.position = Vector3<int>{pixel % width_, pixel / width_, 0}.as<float>(),
            .lumen = {.radius = radius, .longest_ray = radius}};
  }

  int joint_at(int pixel) const {
    return static_cast<int>(std::ranges::lower_bound(joints_, pixel, {}, &Joint::pixel) - joints_.begin());
  }

  /// Forks that touch are one node, at their mean.
  void make_nodes() {
    const int count = static_cast<int>(joints_.size());
    DisjointSets clusters(count);
    std::vector<Sample> samples;
    samples.reserve(count);
    for (int i = 0; i < count; ++i) {
      const int pixel = joints_[i].pixel;
      for (const int step : steps_) {
        if (canvas_[pixel + step] != kJoint || !joints_[i].forks) continue;
        if (const int other = joint_at(pixel + step); joints_[other].forks) clusters.join(i, other);
      }
      samples.push_back(sample_at(pixel));
      canvas_[pixel] = kJoint;
    }
    std::vector<float> members;
    for (int i = 0; i < count; ++i) {
      const int first = clusters.find(i);
      const int node = joints_[i].node = first == i ? network_.node_count++ : joints_[first].node;
      if (first == i) {
        nodes_.push_back(samples[i]);
        members.push_back(0);
      }
      nodes_[node].position += (samples[i].position - nodes_[node].position) / ++members[node];
      if (samples[i].lumen.radius > nodes_[node].lumen.radius) nodes_[node].lumen = samples[i].lumen;
    }
  }

  int next_after(int pixel, int previous) const {
    int next = 0;
    for (const int step : steps_)
      next = canvas_[pixel + step] != 0 && pixel + step != previous ? pixel + step : next;
    return next;
  }

  void walk_from(const Joint& start) {
    for (const int step : steps_) {
      int current = start.pixel + step;
      if (canvas_[current] == 0) continue;
      between_.clear();
      int walked = 0;
      for (int previous = start.pixel; canvas_[current] != kJoint;) {
        if (++walked % 2 == 0) between_.push_back(sample_at(current));
        canvas_[current] = 0;
        previous = std::exchange(current, next_after(current, previous));
      }
      const int last = current == start.pixel ? start.node : joints_[joint_at(current)].node;
      // Nodes that touch are linked once, and a pixel or two that touch one cluster twice are a part of it.
      if ((walked == 0 && last < start.node) || (last == start.node && walked < 3)) continue;
      Path& path = network_.paths.emplace_back(Path{.nodes = {start.node, last}});
      path.samples.reserve(between_.size() + 2);
      path.samples.push_back(nodes_[start.node]);
      path.samples.insert(path.samples.end(), between_.begin(), between_.end());
      path.samples.push_back(nodes_[last]);
    }
  }

  int width_;
  std::array<int, 8> steps_;
  std::vector<std::uint8_t> canvas_;
  std::vector<Joint> joints_;
  std::vector<Sample> nodes_;
  std::vector<Sample> between_;
  Network network_;
};

}  // namespace

Network link_flat_skeleton(const Geometry& geometry, const std::vector<Index>& pixels,
                           const std::vector<float>& radii) {
  return FlatLinker(geometry).link(pixels, radii);
}

}  // namespace tubula
