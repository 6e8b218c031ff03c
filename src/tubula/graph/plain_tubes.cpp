#include "tubula/graph/plain_tubes.hpp"

#include <algorithm>
#include <cmath>

#include "tubula/core/vector_math.hpp"
#include "tubula/graph/path_loops.hpp"

namespace tubula {
namespace {

/// A grey opening.
std::vector<float> without_swellings(const Path& path, float voxel) {
  const int count = path.size();
  const int reach = std::min(static_cast<int>(2.5F * path.median_radius() / voxel) + 3, 64);
  std::vector<float> radii(count);
  std::ranges::transform(path.samples, radii.begin(),
                         [](const Sample& sample) { return sample.lumen.radius; });
  const auto filter = [&](const auto& pick) {
    const std::vector<float> values = radii;
    for (int i = 0; i < count; ++i)
      radii[i] =
          *pick(values.begin() + std::max(i - reach, 0), values.begin() + std::min(i + reach + 1, count));
  };
  filter(std::ranges::min_element);
  filter(std::ranges::max_element);
  return radii;
}

}  // namespace

PlainTubes::PlainTubes(const Context& context, const Network& network)
    : network_(network), ends_(network.paths, network.node_count), radii_(network.paths.size()) {
  for_each_path(context, network,
                [&](Index id) { radii_[id] = without_swellings(network.paths[id], network.voxel()); });
}

std::vector<PlainTubes::Ball> PlainTubes::around(int path, int sample, float reach) const {
  constexpr std::size_t kMostNodes = 24;  // A porous mass has no end of them.
  const Vec3f& origin = network_.paths[path].samples[sample].position;
  const float voxel = network_.voxel();
  std::vector<Ball> balls;
  std::vector<int> nodes;
  std::vector<int> walked{path};
  const auto walk = [&](int id, int from, int direction) {
    const Path& line = network_.paths[id];
    for (int i = from;;) {
      const float radius = radii_[id][i];
      balls.push_back({line.samples[i].position, radius, id, i});
      if (distance(line.samples[i].position, origin) > reach + radius) return;
      if (i == (direction < 0 ? 0 : line.size() - 1)) break;
      i = std::clamp(i + direction * std::max(static_cast<int>(radius / voxel / 2), 1), 0, line.size() - 1);
    }
    if (nodes.size() < kMostNodes) nodes.push_back(line.nodes[direction < 0 ? 0 : 1]);
  };
  walk(path, sample, -1);
  walk(path, sample, 1);
  for (std::size_t next = 0; next < nodes.size();) {
    for (const auto& [id, side] : ends_[nodes[next++]]) {
      if (std::ranges::find(walked, id) != walked.end()) continue;
      walked.push_back(id);
      walk(id, side == 0 ? 0 : network_.paths[id].size() - 1, side == 0 ? 1 : -1);
    }
  }
  return balls;
}

std::pair<const PlainTubes::Ball*, float> clearance(const std::vector<PlainTubes::Ball>& balls,
                                                    const Vec3f& place) {
  std::pair<const PlainTubes::Ball*, float> nearest{balls.data(), INFINITY};
  for (const PlainTubes::Ball& ball : balls) {
    const float outside = distance(ball.centre, place) - ball.radius;
    if (outside < nearest.second) nearest = {&ball, outside};
  }
  return nearest;
}

}  // namespace tubula
