#include "tubula/graph/fit/node_placement.hpp"

#include <algorithm>
#include <cmath>

#include "tubula/compute/parallel.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/graph/fit/curve.hpp"
#include "tubula/graph/path_loops.hpp"
#include "tubula/graph/prune/prune.hpp"

namespace tubula {
namespace {

constexpr struct NodePlacementParameters {
  float measured_error_rad = 0.06F;    ///< Of an axis from a section of its own,
  float located_error_rad = 0.1F;      ///< from one that a neighbour spoils,
  float unmeasured_error_rad = 0.3F;   ///< and from the skeleton alone.
  double position_error_voxels = 0.1;  ///< Of a section's centre.
  float max_offset_radii = 0.3F;       ///< From the nearest centerline, which keeps a node in the lumen.
  float wide_depth_voxels = 3;         ///< A deeper lumen needs two axes of its own to move a node.
} kPlacement;

Axis axis_of(const Path& path, const Core& core, int side, float voxel) {
  const Sample& first = path.from(side, core.skipped[side]);
  const int wanted = static_cast<int>(std::max(first.lumen.radius / voxel, 4.0F));
  const int steps = std::min(wanted, core.size(path) - 1);
  const auto back = [&](int chords) { return path.from(side, core.skipped[side] + chords * steps).position; };
  Vec3f direction = normalized(back(0) - back(1));
  if (2 * steps < core.size(path) && first.locates_axis()) {
    // A curved vessel goes on turning. The chord to the node points as the vessel does half-way there.
    const Vec3f turn = direction - normalized(back(1) - back(2));
    direction =
        normalized(direction + turn * (1.3F * std::min(static_cast<float>(steps + core.skipped[side]) /
                                                           static_cast<float>(2 * steps),
                                                       1.5F)));
  }
  return {first.position, direction,
          (first.trusted          ? kPlacement.measured_error_rad
           : first.locates_axis() ? kPlacement.located_error_rad
                                  : kPlacement.unmeasured_error_rad) *
              static_cast<float>(wanted) / static_cast<float>(steps)};
}

/// An end with no good section behind it stays, unless its lumen is seen to run out of the image.
Vec3f unmeasured_end(const Network& network, const Path& path, int side) {
  const Sample& tip = path.from(side);
  const Vec3f step = way_out(network, path, side).value_or(Vec3f{});
  const float lumen = side == 0 ? tip.section.behind : tip.section.ahead;
  return lumen > norm(step) + network.voxel() ? tip.position + step : tip.position;
}

Vec3f place_end(const Network& network, const PathEnd& end, const Core& core) {
  const Path& path = network.paths[end.path];
  if (path.from(end.side).side_branch != Sample::kNoSideBranch) return path.from(end.side).position;
  if (!core.exists(path) || !path.from(end.side, core.skipped[end.side]).trusted)
    return unmeasured_end(network, path, end.side);
  const Sample& last = path.from(end.side, core.skipped[end.side]);
  const Axis axis = axis_of(path, core, end.side, network.voxel());
  const float lumen = end.side == 0 ? last.section.behind : last.section.ahead;
  const float border = distance_to_border(network.geometry, axis.point, axis.direction);
  if (lumen >= border) return axis.point + axis.direction * border;
  // Where the lumen goes on out of sight, the vessel has run into something else: advance by little.
  // Blur pulls a cap in by more than it does a wall.
  const float radius =
      std::max(last.lumen.radius - network.blur * network.blur / last.lumen.radius, last.lumen.radius / 2);
  const bool endless = lumen >= Section::kLookAhead * last.section.radius;
  if (endless)
    return axis.point +
           axis.direction *
               std::min(lumen - radius, distance(path.from(end.side).position, axis.point) + radius / 2);
  // The lumen was followed along the tangent, which on a curve meets the cap to one side.
  const Vec3f tangent = path.tangent(end.side == 0 ? core.skipped[0] : path.size() - 1 - core.skipped[1]);
  const float aside = std::min(lumen * norm(cross(tangent, axis.direction)), radius / 2);
  const float advance =
      std::sqrt(std::max(lumen * lumen - aside * aside, 0.0F)) - std::sqrt(radius * radius - aside * aside);
  return axis.point + axis.direction * advance;
}

/// Keeps a junction in the lumen, and short of the middle of any of its branches.
Vec3f confine(const Network& network, Ends ends, const Vec3f& wanted, float radius) {
  const Sample* nearest = &network.paths[ends[0].path].from(ends[0].side);
  for (const PathEnd& end : ends) {
    const Path& path = network.paths[end.path];
    const int reach = std::min(static_cast<int>(2.5F * radius / network.voxel()) + 2, path.size() * 9 / 20);
    for (int k = 0; k < reach; ++k) {
      const Sample& sample = path.from(end.side, k);
      if (distance(sample.position, wanted) < distance(nearest->position, wanted)) nearest = &sample;
    }
  }
  const float slack = kPlacement.max_offset_radii * radius + network.voxel() / 2;
  const Vec3f away = wanted - nearest->position;
  return nearest->position + away * std::min(1.0F, slack / std::max(norm(away), slack));
}

/// The point nearest to all axes, each weighted by how well it is known that far from its core.
Vec3f place_junction(const Network& network, Ends ends, const std::vector<Core>& cores) {
  const Vec3f current = network.paths[ends[0].path].from(ends[0].side).position;
  const float radius = network.radius_at(ends);
  const float voxel = network.voxel();
  // Thin branches would drag the line of a wide lumen, which has no axis to show, to its wall.
  const float depth = network.paths[ends[0].path].from(ends[0].side).depth;
  const auto shows_wide_axis = [&](const PathEnd& end) {
    const Path& path = network.paths[end.path];
    if (!cores[end.path].exists(path)) return false;
    const Sample& first = path.from(end.side, cores[end.path].skipped[end.side]);
    return first.trusted && first.lumen.radius > depth / 2;
  };
  if (depth > kPlacement.wide_depth_voxels * voxel && std::ranges::count_if(ends, shows_wide_axis) < 2)
    return current;
  // A weak pull to the present place settles what parallel axes leave open.
  const double regularisation = 1 / (radius * radius);
  std::array<Vec3, 3> normal{Vec3{regularisation, 0, 0}, Vec3{0, regularisation, 0},
                             Vec3{0, 0, regularisation}};
  Vec3 pull;
  for (const PathEnd& end : ends) {
    const Path& path = network.paths[end.path];
    if (!cores[end.path].exists(path)) continue;
    const Axis axis = axis_of(path, cores[end.path], end.side, voxel);
    const Vec3 along = axis.direction.as<double>();
    const Vec3 offset = (axis.point - current).as<double>();
    const double error = kPlacement.position_error_voxels * voxel + axis.direction_error * norm(offset);
    const double weight = 1 / (error * error);
    for (int row = 0; row < 3; ++row) {
      normal[row] -= along * (weight * along[row]);
      normal[row][row] += weight;
    }
    pull += (offset - along * dot(offset, along)) * weight;
  }
  return confine(network, ends, current + solve(normal[0], normal[1], normal[2], pull).as<float>(), radius);
}

/// Shifts a path so that it runs between the given points, each side following its own.
void stretch(Path& path, const Vec3f& first, const Vec3f& last) {
  const Vec3f first_shift = first - path.from(0).position;
  const Vec3f last_shift = last - path.from(1).position;
  for (int i = 0; i < path.size(); ++i) {
    const float t = static_cast<float>(i) / static_cast<float>(path.size() - 1);
    path.samples[i].position += first_shift * (1 - t) + last_shift * t;
  }
}

}  // namespace

void bridge(Path& path, int side, const Vec3f& node, float voxel) {
  const auto outward = [&] { return normalized(path.from(side).position - path.from(side, 1).position); };
  while (path.size() > 2 && dot(node - path.from(side).position, outward()) < voxel / 2)
    path.shorten(side, 1);
  Sample sample = path.from(side);
  const Vec3f start = sample.position;
  const float ahead = dot(node - start, outward());
  if (ahead < voxel / 2) {
    path.from(side).position = node;
    return;
  }
  const Vec3f control = start + outward() * (ahead / 2);
  const int steps = static_cast<int>(std::ceil(distance(start, node) / voxel));
  sample.trusted = false;
  sample.section = {};
  for (int i = 1; i <= steps; ++i) {
    const float t = static_cast<float>(i) / static_cast<float>(steps);
    sample.position =
        i == steps ? node : start * ((1 - t) * (1 - t)) + control * (2 * t * (1 - t)) + node * (t * t);
    path.samples.insert(side == 0 ? path.samples.begin() : path.samples.end(), sample);
  }
}

void place_nodes(const Context& context, Network& network, const std::vector<Core>& cores) {
  const auto ends = network.ends_at_nodes();
  std::vector<Vec3f> positions(ends.size());
  parallel_for(context, network.node_count, 32, [&](Index begin, Index end) {
    for (Index node = begin; node < end; ++node) {
      const PathEnd& first = ends[node].front();
      const Path& path = network.paths[first.path];
      switch (ends[node].size()) {
        case 1:
          positions[node] = place_end(network, first, cores[first.path]);
          break;
        case 2:
          positions[node] = (path.from(0).position + path.from(1).position) / 2.0F;
          break;
        default:
          positions[node] = place_junction(network, ends[node], cores);
      }
    }
  });

  const float voxel = network.voxel();
  for_each_path(context, network, [&](Index i) {
    Path& path = network.paths[i];
    if (cores[i].exists(path)) {
      for (const int side : {0, 1}) path.shorten(side, cores[i].skipped[side]);
      for (const int side : {0, 1}) {
        if (path.from(side).side_branch == Sample::kNoSideBranch)
          bridge(path, side, positions[path.nodes[side]], voxel);
      }
    } else {
      stretch(path, positions[path.nodes[0]], positions[path.nodes[1]]);
    }
    resample(path, voxel);
  });
}

}  // namespace tubula
