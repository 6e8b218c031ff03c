#include "tubula/graph/fit/node_placement.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "tubula/core/vector_math.hpp"
#include "tubula/graph/fit/curve.hpp"
#include "tubula/graph/path_loops.hpp"
#include "tubula/graph/prune/prune.hpp"

namespace tubula {
namespace {

constexpr struct SideBranchParameters {
  float min_trunk_voxels = 3;         ///< A thinner trunk does not hide its branches' skeletons.
  float min_trunk_ratio = 0.7F;       ///< The trunk's two parts are about as wide,
  float max_side_ratio = 0.45F;       ///< and a side branch is much thinner.
  float located_error_rad = 0.05F;    ///< Of a branch's heading, from a section
  float unmeasured_error_rad = 0.3F;  ///< and from the skeleton alone.
} kSideBranch;

/// Where a side branch is to join its trunk.
struct Attachment {
  int trunk;
  float place;  ///< In samples.
  float radius;
  int side_branch;
};

/// The farther a branch is to be continued, the more of it must show the way.
Axis heading_of(const Path& path, int side, float trunk_radius) {
  const Sample& first = path.from(side);
  const float reach = std::max(0.7F * trunk_radius, 2 * first.lumen.radius);
  return {first.position, -leaving_direction(path, side, reach),
          first.locates_axis() ? kSideBranch.located_error_rad : kSideBranch.unmeasured_error_rad};
}

float place_on_trunk(const Path& trunk, const Axis& axis) {
  const auto cost = [&](int i) {
    const Sample& sample = trunk.samples[i];
    const Vec3f offset = sample.position - axis.point;
    const float ahead = std::max(dot(offset, axis.direction), 0.0F);
    // A branch that leaves at a very small angle would meet the axis far away.
    const float too_far = std::max(norm(offset) - 2 * sample.lumen.radius, 0.0F);
    return dot(offset, offset) * (1 + axis.direction_error * axis.direction_error) - ahead * ahead +
           too_far * too_far;
  };
  int best = 1;
  for (int i = 2; i + 1 < trunk.size(); ++i) best = cost(i) < cost(best) ? i : best;
  const float bend = cost(best - 1) - 2 * cost(best) + cost(best + 1);
  const float shift = bend > 0 ? (cost(best - 1) - cost(best + 1)) / (2 * bend) : 0;
  return static_cast<float>(best) + std::clamp(shift, -0.49F, 0.49F);
}

std::vector<Attachment> attachments_of(const Context& context, Network& network,
                                       const std::vector<int>& trunks) {
  for (const int id : trunks) {
    Path& trunk = network.paths[id];
    if (trunk.size() < 3) resample(trunk, trunk.length() / 2 + 1e-6F);
  }
  std::vector<std::array<std::optional<Attachment>, 2>> of_path(network.paths.size());
  for_each_path(context, network, [&](Index id) {
    Path& path = network.paths[id];
    for (int i = 1; i + 1 < path.size(); ++i) path.samples[i].side_branch = Sample::kNoSideBranch;
    for (const int side : {0, 1}) {
      const Sample& first = path.from(side);
      if (first.side_branch == Sample::kNoSideBranch) continue;
      const int trunk = trunks[first.side_branch];
      of_path[id][side] = Attachment{
          trunk,
          place_on_trunk(network.paths[trunk], heading_of(path, side, network.paths[trunk].median_radius())),
          first.lumen.radius, first.side_branch};
    }
  });
  std::vector<Attachment> attachments;
  for (const auto& both : of_path) {
    for (const std::optional<Attachment>& attachment : both) {
      if (attachment) attachments.push_back(*attachment);
    }
  }
  // From the far end of each trunk, so that a split leaves the other places as they are.
  std::ranges::sort(attachments, {}, [](const Attachment& attachment) {
    return std::tuple(attachment.trunk, -attachment.place, attachment.side_branch);
  });
  return attachments;
}

}  // namespace

std::optional<float> side_branch_radius(const Network& network, Ends ends) {
  if (ends.size() < 3 || network.radius_at(ends) < kSideBranch.min_trunk_voxels * network.voxel())
    return std::nullopt;
  std::vector<float> radii = own_radii(network, ends);
  std::ranges::sort(radii, std::greater());
  const bool has_trunk = radii[1] > kSideBranch.min_trunk_ratio * radii[0] &&
                         radii[1] > kSideBranch.min_trunk_voxels * network.voxel() &&
                         radii[2] < kSideBranch.max_side_ratio * radii[1];
  return has_trunk ? std::optional(radii[2]) : std::nullopt;
}

std::vector<int> detach_side_branches(const Context& context, Network& network,
                                      const std::vector<Core>& cores) {
  const NodeEnds at_nodes = network.ends_at_nodes();
  std::vector<std::optional<float>> side_radii(at_nodes.size());
  parallel_for(context, network.node_count, 128, [&](Index begin, Index end) {
    for (Index node = begin; node < end; ++node)
      side_radii[node] = side_branch_radius(network, at_nodes[node]);
  });
  std::vector<int> trunks;
  std::vector<PathEnd> sides;
  for (int node = 0; node < network.node_count; ++node) {
    const std::optional<float>& widest = side_radii[node];
    if (!widest) continue;
    const Ends ends = at_nodes[node];
    const std::vector<float> radii = own_radii(network, ends);
    const int trunk = ends[std::ranges::max_element(radii) - radii.begin()].path;
    for (std::size_t i = 0; i < ends.size(); ++i) {
      if (radii[i] > *widest || !cores[ends[i].path].exists(network.paths[ends[i].path])) continue;
      sides.push_back(ends[i]);
      trunks.push_back(trunk);
    }
  }
  if (sides.empty()) return {};
  for (int side_branch = 0; side_branch < std::ssize(sides); ++side_branch) {
    const auto [id, side] = sides[side_branch];
    Path& path = network.paths[id];
    path.shorten(side, cores[id].skipped[side]);
    path.from(side).side_branch = side_branch;
    path.nodes[side] = network.node_count++;
  }
  const std::vector<int> joined = network.rebuild(context);
  for (int& trunk : trunks) trunk = joined[trunk];
  return trunks;
}

void attach_side_branches(const Context& context, Network& network, const std::vector<int>& trunks) {
  if (trunks.empty()) return;
  const float voxel = network.voxel();
  const std::vector<Attachment> attachments = attachments_of(context, network, trunks);
  std::vector<std::pair<int, Vec3f>> junctions(trunks.size());
  for (auto first = attachments.begin(); first != attachments.end();) {
    // Branches whose origins lie side by side around the trunk share a junction.
    const auto last = std::find_if(first, attachments.end(), [&](const Attachment& attachment) {
      return attachment.trunk != first->trunk ||
             first->place - attachment.place >
                 std::max(2 * std::min(attachment.radius, first->radius) / voxel, 2.0F);
    });
    Path& trunk = network.paths[first->trunk];
    const float place = (first->place + (last - 1)->place) / 2;
    const int sample = static_cast<int>(std::lround(place));
    const Vec3f position = trunk.samples[sample].position +=
        trunk.tangent(sample) * (voxel * (place - static_cast<float>(sample)));
    const int node = network.node_at(first->trunk, sample);
    for (; first != last; ++first) junctions[first->side_branch] = {node, position};
  }
  for_each_path(context, network, [&](Index id) {
    Path& path = network.paths[id];
    const std::array numbers{path.from(0).side_branch, path.from(1).side_branch};
    if (numbers[0] == Sample::kNoSideBranch && numbers[1] == Sample::kNoSideBranch) return;
    path.from(0).side_branch = path.from(1).side_branch = Sample::kNoSideBranch;
    for (const int side : {0, 1}) {
      if (numbers[side] == Sample::kNoSideBranch) continue;
      path.nodes[side] = junctions[numbers[side]].first;
      bridge(path, side, junctions[numbers[side]].second, voxel);
    }
    resample(path, voxel);
  });
  network.rebuild(context);
}

}  // namespace tubula
