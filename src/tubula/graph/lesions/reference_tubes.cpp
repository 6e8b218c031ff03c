#include "tubula/graph/lesions/reference_tubes.hpp"

#include <algorithm>
#include <cmath>

#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/graph/fit/curve.hpp"
#include "tubula/graph/path_loops.hpp"

namespace tubula {
namespace {

constexpr struct ReferenceTubeParameters {
  float swelling_ratio = 1.15F;  ///< A wider place has drawn the centerline aside.
  float parent_ratio = 1.25F;    ///< A parent is a little wider than its widest daughter.
} kReference;

/// A grey opening of the radii, which go on at `beyond` past the path's ends.
std::vector<float> without_swellings(const Path& path, const std::array<float, 2>& beyond, float voxel) {
  const int count = path.size();
  std::vector<float> radii(count);
  std::ranges::transform(path.samples, radii.begin(),
                         [](const Sample& sample) { return sample.lumen.radius; });
  const int reach = std::min(
      static_cast<int>(4 * std::min(quantile(radii, 0.3), std::max(beyond[0], beyond[1])) / voxel) + 4, 64);
  radii.insert(radii.begin(), reach, beyond[0]);
  radii.insert(radii.end(), reach, beyond[1]);
  const auto filter = [&](const auto& pick) {
    const std::vector<float> values = radii;
    for (int i = 0; i < std::ssize(radii); ++i)
      radii[i] = *pick(values.begin() + std::max(i - reach, 0),
                       values.begin() + std::min<Index>(i + reach + 1, std::ssize(radii)));
  };
  filter(std::ranges::min_element);
  filter(std::ranges::max_element);
  return {radii.begin() + reach, radii.end() - reach};
}

/// A line bends toward a swelling.
std::vector<Vec3f> past_swellings(const Path& path, const std::vector<float>& radii, float voxel) {
  std::vector<Vec3f> positions;
  std::vector<float> weights(path.size(), 1);
  bool swells = false;
  for (int i = 0; i < path.size(); ++i) {
    positions.push_back(path.samples[i].position);
    if (i == 0 || i + 1 == path.size() ||
        path.samples[i].lumen.radius < kReference.swelling_ratio * radii[i] + voxel / 8)
      continue;
    weights[i] = 0;
    swells = true;
  }
  return swells ? smooth(positions, weights, 1.5F) : positions;
}

}  // namespace

ReferenceTubes::ReferenceTubes(const Context& context, const Network& network)
    : network_(network), ends_(network.paths, network.node_count), lines_(network.paths.size()) {
  std::vector<float> medians(lines_.size());
  for_each_path(context, network, [&](Index id) { medians[id] = network.paths[id].median_radius(); });
  for_each_path(context, network, [&](Index id) {
    const Path& path = network.paths[id];

    std::array<float, 2> beyond{};
    for (const int side : {0, 1}) {
      for (const PathEnd& end : ends_[path.nodes[side]]) {
        if (end.path != id)
          beyond[side] = std::max(beyond[side], kReference.parent_ratio * medians[end.path]);
      }
      if (beyond[side] == 0) beyond[side] = path.from(side).lumen.radius;
    }
    const std::vector<float> radii = without_swellings(path, beyond, network.voxel());
    const std::vector<Vec3f> positions = past_swellings(path, radii, network.voxel());
    lines_[id].reserve(path.size());
    for (int i = 0; i < path.size(); ++i)
      lines_[id].push_back({positions[i], radii[i], static_cast<int>(id), i});
  });
}

std::vector<ReferenceTubes::Ball> ReferenceTubes::around(int path, int sample, float reach) const {
  constexpr std::size_t kMostNodes = 24;  // A porous mass has no end of them.
  const Vec3f& origin = at(path, sample).centre;
  const float voxel = network_.voxel();
  std::vector<Ball> balls;
  balls.reserve(8 * kMostNodes);
  std::vector<int> nodes;
  nodes.reserve(kMostNodes);
  std::vector<int> walked;
  walked.reserve(3 * kMostNodes);
  walked.push_back(path);
  const auto walk = [&](int id, int from, int direction) {
    const Path& line = network_.paths[id];
    for (int i = from;;) {
      const float radius = balls.emplace_back(at(id, i)).radius;
      if (distance(balls.back().centre, origin) > reach + radius) return;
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

}  // namespace tubula
